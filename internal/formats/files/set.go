package files

import (
	"context"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// set reads its files one after another, each fitted to the unified fields.
type set struct {
	access  storage.Access
	opts    options
	members []*member
	fields  []column.Field

	statsOnce sync.Once
	stats     source.Stats
}

func (s *set) Fields() []column.Field { return s.fields }

func (s *set) Stats() source.Stats {
	s.statsOnce.Do(func() {
		for _, m := range s.members {
			rows := m.src.Stats().Rows
			if s.stats.Rows += rows; rows < 0 {
				s.stats.Rows = -1
				return
			}
		}
		if len(s.members) == 0 {
			return
		}
		p, ok := s.members[0].src.(*parquetFile)
		if !ok {
			return
		}
		s.stats.Distinct = make([]int64, len(s.fields))
		for i, c := range s.members[0].holds {
			if c.value != nil {
				s.stats.Distinct[i] = int64(len(s.members))
			} else if s.stats.Distinct[i] = p.distinct(c.Name); s.stats.Distinct[i]*10 > p.file.NumRows() {
				s.stats.Distinct[i] *= int64(len(s.members)) // a key: other files have other values
			}
		}
	})
	return s.stats
}

// fitting turns what one file gives into what a request asks of the set.
type fitting struct {
	inner   source.Request
	columns []fitted // one for each column of the outer request
	skip    bool     // the file's constants fail a bound
}

// fitted is a constant, or a column of the inner request with the cast that widens it.
type fitted struct {
	value *column.Vector
	at    int
	cast  *function.Scalar
}

func (c fitted) of(v *column.Vector) (*column.Vector, error) {
	if c.cast == nil {
		return v, nil
	}
	return c.cast.Eval([]*column.Vector{v}, v.Len)
}

// locate follows a path of the set into a member, by name. It returns nil if the member lacks the field.
func (s *set) locate(m *member, path source.Path) (source.Path, *column.Type) {
	c := m.holds[path[0]]
	if c == nil {
		return nil, nil
	}
	inner, t := source.Path{c.index}, c.Type
	for _, name := range names(s.fields, path)[1:] {
		i := slices.IndexFunc(t.Fields, func(f column.Field) bool { return f.Name == name })
		if i < 0 {
			i = slices.IndexFunc(t.Fields, func(f column.Field) bool { return strings.EqualFold(f.Name, name) })
		}
		if i < 0 {
			return nil, nil
		}
		inner, t = append(inner, i), t.Fields[i].Type
	}
	return inner, t
}

func (s *set) fit(m *member, req source.Request) (f *fitting, err error) {
	f = &fitting{inner: req, columns: make([]fitted, len(req.Columns))}
	f.inner.Columns, f.inner.Output, f.inner.Bounds = nil, 0, nil
	f.inner.Threads = max(req.Threads/len(s.members), 1)
	for i, path := range req.Columns {
		c, want := &f.columns[i], path.Type(s.fields)
		inner, have := s.locate(m, path)
		if inner == nil {
			c.value = column.Nulls(want, 1)
			continue
		}
		if !have.Equal(want) {
			if c.cast, err = function.BindCast(&function.Env{Zone: "UTC"}, have, want, false); err != nil {
				return nil, err
			}
		}
		if value := m.holds[path[0]].value; value != nil {
			if c.value, err = c.of(value); err != nil {
				return nil, err
			}
			continue
		}
		c.at, f.inner.Columns = len(f.inner.Columns), append(f.inner.Columns, inner)
		f.inner.Output += int(column.Bit(i < req.Output))
	}
	for _, b := range req.Bounds {
		if c := f.columns[b.Column]; c.value != nil {
			f.skip = f.skip || !passes(c.value, b)
		} else if c.cast == nil {
			f.inner.Bounds = append(f.inner.Bounds, source.Bound{Column: c.at, Op: b.Op, Values: b.Values})
		}
	}
	if req.Filter == nil {
		return f, nil
	}
	if f.inner.Filter = f.filter(req.Filter); len(f.inner.Filter.Columns) == 0 && !req.Filter.Volatile && !f.skip {
		// The filter uses the file's constants alone, so one row answers for all. An error waits for a real row.
		if kept, err := f.inner.Filter.New()(&column.Batch{Len: 1}); err == nil {
			f.inner.Filter, f.skip = nil, len(kept) == 0
		}
	}
	return f, nil
}

var kernelOps = map[source.Op]kernel.Op{source.Eq: kernel.Eq, source.Lt: kernel.Lt, source.Le: kernel.Le, source.Gt: kernel.Gt, source.Ge: kernel.Ge}

func passes(value *column.Vector, b source.Bound) bool {
	if b.Op == source.IsNull || b.Op == source.NotNull {
		return value.IsNull(0) == (b.Op == source.IsNull)
	}
	return len(kernel.Compare(kernelOps[b.Op], value.Repeat(0, b.Values.Len), b.Values).TrueRows()) > 0
}

func (f *fitting) filter(outer *source.Filter) *source.Filter {
	inner, columns := &source.Filter{Volatile: outer.Volatile}, make([]fitted, len(outer.Columns))
	for i, c := range outer.Columns {
		if columns[i] = f.columns[c]; columns[i].value == nil {
			columns[i].at, inner.Columns = len(inner.Columns), append(inner.Columns, columns[i].at)
		}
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
	return inner
}

func assemble(columns []fitted, in *column.Batch) (out *column.Batch, err error) {
	out = &column.Batch{Cols: make([]*column.Vector, len(columns)), Len: in.Len}
	for i, c := range columns {
		if c.value != nil {
			out.Cols[i] = c.value.Repeat(0, in.Len)
		} else if out.Cols[i], err = c.of(in.Cols[c.at]); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func (s *set) Scan(ctx context.Context, req source.Request) (source.Scan, error) {
	return &setScan{ctx: ctx, set: s, req: req, left: s.members}, nil
}

type setScan struct {
	ctx  context.Context
	set  *set
	req  source.Request
	left []*member
	file *fileScan
}

// fileScan closes once the set has moved on and its last part is closed.
type fileScan struct {
	source.Scan
	path    string
	columns []fitted
	users   atomic.Int32
}

func (f *fileScan) release() {
	if f.users.Add(-1) == 0 {
		f.Close()
	}
}

func (s *setScan) Close() error {
	if s.file != nil {
		s.file.release()
		s.file = nil
	}
	return nil
}

func (s *setScan) Next() (source.Part, error) {
	for {
		if s.file != nil {
			part, err := s.file.Next()
			if err != nil {
				return nil, err
			}
			if part != nil {
				s.file.users.Add(1)
				return setPart{part, s.file}, nil
			}
			s.Close()
		}
		if err := s.ctx.Err(); err != nil || len(s.left) == 0 {
			return nil, err
		}
		if err := s.start(s.left[0]); err != nil {
			return nil, err
		}
		s.left = s.left[1:]
	}
}

func (s *setScan) start(m *member) error {
	f, err := s.set.fit(m, s.req)
	if err != nil || f.skip {
		return err
	}
	scan, err := m.src.Scan(s.ctx, f.inner)
	if err != nil {
		return err
	}
	s.file = &fileScan{Scan: scan, path: m.Path, columns: f.columns[:s.req.Output]}
	s.file.users.Store(1)
	return nil
}

type setPart struct {
	source.Part
	file *fileScan
}

func (p setPart) Close() {
	p.Part.Close()
	p.file.release()
}

func (p setPart) Next() (*column.Batch, error) {
	b, err := p.Part.Next()
	if b == nil || err != nil {
		return nil, err
	}
	if b, err = assemble(p.file.columns, b); err != nil {
		return nil, named(p.file.path, err)
	}
	return b, nil
}
