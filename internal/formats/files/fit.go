package files

import (
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// fitting turns what one file gives into what a request asks of the set.
type fitting struct {
	inner   source.Request // for the file
	columns []fitted       // one for each column of the request for the set
	skip    bool           // the values of the file's path rule out all its rows
}

// fitted is one column of the set, as one file gives it: a constant, or a column of the inner request.
type fitted struct {
	value *column.Vector  // the constant
	at    int             // the position in the inner request
	cast  lake.Conversion // widens the file's type to the set's; nil if they are equal
}

// fit rewrites a request for the set as one for a member.
func (s *set) fit(m *member, req source.Request) (*fitting, error) {
	return fit(req, len(s.members), func(path source.Path) (fitted, source.Path, error) { return s.fitColumn(m, path) })
}

// fit rewrites a request for some files as one for one of them. fitColumn says how that file gives a column.
func fit(req source.Request, files int, fitColumn func(source.Path) (fitted, source.Path, error)) (*fitting, error) {
	f := &fitting{inner: req, columns: make([]fitted, len(req.Columns))}
	f.inner.Columns = nil
	f.inner.Output = 0
	f.inner.Bounds = nil
	f.inner.Threads = max(req.Threads/files, 1)
	for i, path := range req.Columns {
		c, innerPath, err := fitColumn(path)
		if err != nil {
			return nil, err
		}
		if c.value == nil {
			c.at = len(f.inner.Columns)
			f.inner.Columns = append(f.inner.Columns, innerPath)
			if i < req.Output {
				f.inner.Output++
			}
		}
		if c.cast != nil { // a cast computes on the column
			f.inner.KeepArrow = false
		}
		f.columns[i] = c
	}
	f.fitBounds(req.Bounds)
	if req.Filter != nil {
		f.fitFilter(req.Filter)
	}
	return f, nil
}

// fitColumn returns how a member gives a column of the set and, unless that is a constant, the path to read.
func (s *set) fitColumn(m *member, path source.Path) (c fitted, inner source.Path, err error) {
	want := path.Type(s.fields)
	inner, have := s.locate(m, path)
	if inner == nil {
		return fitted{value: column.Nulls(want, 1)}, nil, nil
	}
	if !have.Equal(want) {
		cast, err := function.BindCast(&function.Env{Zone: "UTC"}, have, want, false)
		if err != nil {
			return c, nil, err
		}
		c.cast = func(v *column.Vector) (*column.Vector, error) { return cast.Eval([]*column.Vector{v}, v.Len) }
	}
	if fromPath := m.holds[path[0]].value; fromPath != nil {
		c.value, err = c.cast.Apply(fromPath)
	}
	return c, inner, err
}

// locate follows a path of the set into a member, by name. It returns nil if the member lacks the field.
func (s *set) locate(m *member, path source.Path) (source.Path, *column.Type) {
	c := m.holds[path[0]]
	if c == nil {
		return nil, nil
	}
	inner := source.Path{c.index}
	t := c.Type
	for _, name := range path.Names(s.fields)[1:] {
		i := slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name })
		if i < 0 {
			i = slices.IndexFunc(t.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if i < 0 {
			return nil, nil
		}
		inner = append(inner, i)
		t = t.Fields[i].Type
	}
	return inner, t
}

// fitBounds tests the bounds on constants, and passes on those whose column has the set's type in this file.
func (f *fitting) fitBounds(bounds []source.Bound) {
	for _, b := range bounds {
		c := f.columns[b.Column]
		if c.value != nil {
			f.skip = f.skip || !passes(c.value, b)
		} else if c.cast == nil {
			f.inner.Bounds = append(f.inner.Bounds, source.Bound{Column: c.at, Op: b.Op, Values: b.Values})
		}
	}
}

var kernelOps = map[source.Op]kernel.Op{
	source.Eq: kernel.Eq, source.Lt: kernel.Lt, source.Le: kernel.Le, source.Gt: kernel.Gt, source.Ge: kernel.Ge,
}

func passes(value *column.Vector, b source.Bound) bool {
	if b.Op == source.IsNull || b.Op == source.NotNull {
		return value.IsNull(0) == (b.Op == source.IsNull)
	}
	outcomes := kernel.Compare(kernelOps[b.Op], value.Repeat(0, b.Values.Len), b.Values)
	return len(outcomes.TrueRows()) > 0
}

// fitFilter gives the inner request a filter that adds the constants and widens the columns, and then asks outer.
func (f *fitting) fitFilter(outer *source.Filter) {
	inner := &source.Filter{Volatile: outer.Volatile}
	columns := make([]fitted, len(outer.Columns))
	for i, position := range outer.Columns {
		c := f.columns[position]
		if c.value == nil {
			inner.Columns = append(inner.Columns, c.at)
			c.at = len(inner.Columns) - 1 // a filter's batch holds only its own columns
		}
		columns[i] = c
	}
	inner.New = func() func(*column.Batch) ([]int32, error) {
		test := outer.New()
		return func(b *column.Batch) ([]int32, error) {
			b, err := assemble(columns, b)
			if err != nil {
				return nil, err
			}
			return test(b)
		}
	}
	f.inner.Filter = inner
	if len(inner.Columns) > 0 || outer.Volatile || f.skip {
		return
	}
	// The filter uses only constants, so one row answers for all. An error is left for a real row to raise.
	if kept, err := inner.New()(&column.Batch{Len: 1}); err == nil {
		f.inner.Filter = nil
		f.skip = len(kept) == 0
	}
}

// assemble turns a batch of the file's columns into one of the set's.
func assemble(columns []fitted, in *column.Batch) (*column.Batch, error) {
	out := &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: in.Len}
	for i, c := range columns {
		if c.value != nil {
			out.Cols[i] = c.value.Repeat(0, in.Len)
			continue
		}
		v, err := c.cast.Apply(in.Cols[c.at])
		if err != nil {
			return nil, err
		}
		out.Cols[i] = v
	}
	return out, nil
}
