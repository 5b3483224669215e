package exec_test

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/engine/exec"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

var (
	bigint  = column.Of(column.Int64)
	boolean = column.Of(column.Bool)
	varchar = column.Of(column.String)
)

func each[T, U any](items []T, f func(T) U) (out []U) {
	for _, item := range items {
		out = append(out, f(item))
	}
	return out
}

// table is a source of batches in memory, each of them a part.
type table struct {
	fields   []column.Field
	parts    []*column.Batch
	requests []source.Request
}

func (t *table) Fields() []column.Field { return t.fields }
func (t *table) Stats() source.Stats    { return source.Stats{} }

func (t *table) Scan(_ context.Context, req source.Request) (source.Scan, error) {
	t.requests = append(t.requests, req)
	return source.Parts(len(t.parts), func(i int) source.Part {
		return req.Whole(t.parts[i].Len, func(c int) (*column.Vector, error) { return t.parts[i].Cols[c], nil })
	}), nil
}

// maker builds random plans.
type maker struct {
	*arrowtest.Gen
	ids expr.ID
}

func newMaker(seed int) *maker { return &maker{Gen: arrowtest.New(uint64(seed))} }

func (m *maker) col(t *column.Type) *expr.Col {
	m.ids++
	return &expr.Col{ID: m.ids, Name: fmt.Sprint("c", m.ids), T: t}
}

func (m *maker) chance(n int) bool { return m.IntN(n) == 0 }

// domain returns n values of a random type.
func (m *maker) domain(n int) *column.Vector {
	switch m.IntN(4) {
	case 0:
		return m.integers(n, arrowtest.Pick(m.Gen, 1, 3, 1<<40))
	case 1:
		return column.Strings(varchar, each(make([]int, n), func(int) string { return m.Text() })...).Masked(m.validity(n))
	}
	field := m.Field("x", m.IntN(3))
	return testenv.Must(new(column.Importer).Vector(m.Data(field, n), testenv.Must(column.TypeFromArrow(field))))
}

func (m *maker) integers(n, spread int) *column.Vector {
	values := each(make([]int, n), func(int) int64 { return int64((m.IntN(2*n) - n/2) * spread) })
	return column.New(bigint, values, m.validity(n))
}

func (m *maker) validity(n int) column.Bitmap {
	if m.chance(2) {
		return nil
	}
	valid := column.NewBitmap(n)
	for i := range n {
		valid.Put(i, !m.chance(5))
	}
	return valid
}

// draw returns n values of a domain, in a random layout.
func (m *maker) draw(domain *column.Vector, n int) *column.Vector {
	if m.chance(12) {
		return domain.Repeat(m.IntN(domain.Len), n)
	}
	v := domain.Take(each(make([]int, n), func(int) int32 { return m.Int32N(int32(domain.Len)) }))
	switch {
	case v.Type.IsBytes() && m.chance(3):
		return v.ToDict()
	case v.Type.IsBytes() && m.chance(2):
		texts := each(column.Sequence(0, n), func(i int32) string { return v.Text(int(i)) })
		return column.Strings(v.Type, texts...).Masked(v.Valid)
	case m.chance(2):
		return v.Narrowed()
	}
	return v.Plain()
}

// scan returns a scan of about that many rows, drawn from the domains. A last column numbers the rows.
func (m *maker) scan(rows int, domains ...*column.Vector) *plan.Scan {
	var parts []*column.Batch
	for done := 0; done < rows; {
		b := &column.Batch{Len: 1 + m.IntN(rows/2+1)}
		b.Cols = each(domains, func(d *column.Vector) *column.Vector { return m.draw(d, b.Len) })
		b.Cols = append(b.Cols, counting(done, done+b.Len))
		parts = append(parts, b)
		done += b.Len
	}
	types := each(domains, func(d *column.Vector) *column.Type { return d.Type })
	return m.scanOf(&table{parts: parts}, append(types, bigint)...)
}

func counting(lo, hi int) *column.Vector {
	return column.New(bigint, each(column.Sequence(lo, hi), func(i int32) int64 { return int64(i) }), nil)
}

func (m *maker) scanOf(src source.Source, types ...*column.Type) *plan.Scan {
	n := &plan.Scan{Source: src, Cols: each(types, m.col), Output: len(types), Limit: -1}
	for i := range types {
		n.Paths = append(n.Paths, source.Path{i})
	}
	return n
}

func (m *maker) order(cols ...*expr.Col) []plan.Order {
	return each(cols, func(c *expr.Col) plan.Order {
		return plan.Order{Expr: c, Desc: m.chance(2), NullsFirst: m.chance(2)}
	})
}

// some projects a random choice of a node's columns, so that operators see demands of every shape.
func (m *maker) some(n plan.Node) plan.Node {
	if m.chance(2) {
		return n
	}
	p := &plan.Project{Input: n}
	for range m.IntN(4) {
		c := arrowtest.Pick(m.Gen, n.Columns()...)
		p.Items = append(p.Items, plan.Binding{Col: m.col(c.T), Expr: c})
	}
	return p
}

func constant(x int64) expr.Expr { return &expr.Const{Value: column.Scalar(bigint, x)} }

func argsOf(args []expr.Expr) []function.Arg {
	return each(args, func(e expr.Expr) function.Arg { return function.Arg{Type: e.Type()} })
}

func call(name string, args ...expr.Expr) expr.Expr {
	return &expr.Call{Fn: testenv.Must(function.BindScalar(&function.Env{}, name, argsOf(args))), Args: args}
}

// multiple is a condition that holds for one value in n.
func multiple(e expr.Expr, n int) expr.Expr {
	return call("=", call("%", e, constant(int64(n))), constant(0))
}

func (m *maker) aggregate(name string, args ...expr.Expr) plan.AggregateCall {
	fn := fingerprint
	if name != fn.Name {
		fn = testenv.Must(function.BindAggregate(&function.Env{}, name, argsOf(args)))
	}
	for i, arg := range args {
		if !arg.Type().Equal(fn.Args[i]) {
			cast := testenv.Must(function.BindCast(&function.Env{}, arg.Type(), fn.Args[i], false))
			args[i] = &expr.Call{Fn: cast, Args: []expr.Expr{arg}}
		}
	}
	return plan.AggregateCall{Col: m.col(fn.Result), Fn: fn, Args: args}
}

// fingerprint is an aggregate of BIGINT that changes with the order of its rows.
var fingerprint = &function.Aggregate{
	Name: "fingerprint", Args: []*column.Type{bigint}, Result: bigint, Ordered: true,
	New: func() function.Accumulator { return &fingerprints{} },
}

type fingerprints struct{ hashes, scales []int64 }

func (f *fingerprints) Size() int64 { return int64(16 * len(f.hashes)) }

func (f *fingerprints) Grow(n int) {
	for len(f.hashes) < n {
		f.hashes, f.scales = append(f.hashes, 0), append(f.scales, 1)
	}
}

func (f *fingerprints) add(group int32, hash, scale int64) {
	f.hashes[group], f.scales[group] = f.hashes[group]*scale+hash, f.scales[group]*scale
}

func (f *fingerprints) Update(groups []int32, args []*column.Vector, rows int) error {
	if groups == nil {
		groups = make([]int32, rows)
	}
	for i, x := range column.Values[int64](args[0]) {
		f.add(groups[i], x*int64(column.Bit(!args[0].IsNull(i)))+1, 1_000_003)
	}
	return nil
}

func (f *fingerprints) Merge(other function.Accumulator, from, into []int32) error {
	o := other.(*fingerprints)
	for i := range from {
		f.add(into[i], o.hashes[from[i]], o.scales[from[i]])
	}
	return nil
}

func (f *fingerprints) Result(lo, hi int) (*column.Vector, error) {
	return column.New(bigint, slices.Clone(f.hashes[lo:hi]), nil), nil
}

func collect(node plan.Node, cfg exec.Config) (*column.Batch, error) {
	stream := exec.Run(context.Background(), node, cfg)
	defer stream.Close()
	batches := []*column.Batch{empty(node.Columns())}
	for {
		b, err := stream.Next()
		if b == nil {
			return column.ConcatBatches(batches), err
		}
		batches = append(batches, b)
	}
}

func empty(cols []*expr.Col) *column.Batch {
	return &column.Batch{Cols: each(cols, func(c *expr.Col) *column.Vector { return column.Nulls(c.T, 0) })}
}

// privateTemp gives the test its own temporary directory, and returns a count of the entries in it.
func privateTemp(t *testing.T) func() int {
	dir := t.TempDir()
	t.Setenv("TMPDIR", dir)
	t.Setenv("TMP", dir)
	return func() int { return len(testenv.Must(os.ReadDir(dir))) }
}

// property runs random plans under several configurations, and compares each with the reference.
func property(t *testing.T, seeds int, inOrder bool, build func(*maker) plan.Node) {
	t.Helper()
	leftovers := privateTemp(t)
	for seed := range seeds {
		m := newMaker(seed)
		node := build(m)
		want, wantErr := tryReference(node)
		for _, cfg := range []exec.Config{
			{Threads: 1},
			{Threads: 3, BatchRows: 1 + m.IntN(24), Profile: &exec.Profile{}},
			{Threads: 1 + m.IntN(3), BatchRows: 1 + m.IntN(40), SpillBytes: arrowtest.Pick[int64](m.Gen, 1, 1, 20_000)},
		} {
			cfg.Memory = mem.NewBudget(1 << 30)
			got, err := collect(node, cfg)
			problem := ""
			switch {
			case (err == nil) != (wantErr == nil):
				problem = fmt.Sprintf("error %v, want %v", err, wantErr)
			case cfg.Memory.Used() != 0 || leftovers() != 0:
				problem = fmt.Sprintf("%d bytes are still reserved, and %d files are left", cfg.Memory.Used(), leftovers())
			case err == nil:
				problem = difference(got, want, inOrder)
			}
			if problem != "" {
				t.Fatalf("seed %d, %+v: %s\n%s", seed, cfg, problem, plan.Format(node, nil))
			}
		}
	}
}

func difference(got, want *column.Batch, inOrder bool) string {
	if got.Len != want.Len {
		return fmt.Sprintf("%d rows, want %d", got.Len, want.Len)
	}
	if !inOrder {
		got = got.Take(sortRows(allRows(got), got.Cols, nil))
		want = want.Take(sortRows(allRows(want), want.Cols, nil))
	}
	compare := rowComparer(got.Cols, want.Cols, nil)
	for i := range got.Len {
		if compare(i, i) != 0 {
			spell := func(v *column.Vector) string { return v.Format(i) }
			spellRow := func(b *column.Batch) string { return strings.Join(each(b.Cols, spell), " | ") }
			return fmt.Sprintf("row %d is\n%s, want\n%s", i, spellRow(got), spellRow(want))
		}
	}
	return ""
}
