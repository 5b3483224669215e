package function

import (
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// listAndItem gives the first argument's items and the last argument one type.
func listAndItem(c *call) {
	last := len(c.args) - 1
	item := must(Common(Arg{Type: c.types[0].Elem()}, c.args[last]))
	c.types[0] = column.ListOf(item)
	c.types[last] = item
}

// commonList gives all arguments, and the result if it has none, one list type.
func commonList(c *call) {
	t := must(Common(append(slices.Clone(c.args), Arg{Type: column.ListOf(tNull)})...))
	c.castAllTo(t)
	if c.result == nil {
		c.result = t
	}
}

// find returns, for each row, the first of its items that equals the row of wanted, or -1.
func find(m *Meter, l listOperand, items, wanted *vector) []int32 {
	compare := m.comparer(items, wanted)
	return tabulate(wanted.Len, func(i int) int32 {
		for lo, hi := l.span(i); lo < hi; lo++ {
			if compare(int(lo), i) == 0 {
				return lo
			}
		}
		return -1
	})
}

// foundFlags returns whether each result of find is an item.
func foundFlags(rows []int32, valid column.Bitmap) *vector {
	return write(tBool, mapped(rows, func(r int32) bool { return r >= 0 }), valid)
}

// listContains puts the items of a constant list into a set, and searches any other list item by item.
func listContains() overload {
	return sig(func(c *call) evaluator {
		if list := c.constant(0); list != nil && !list.IsNull(0) && c.types[1].Kind != column.Null {
			_, items := elements(list)
			if items.Len == 0 {
				return func(_ *Meter, _ []*vector, n int) *vector { return write(tBool, make([]bool, n), nil) }
			}
			set := constantSet(c, items)
			return func(_ *Meter, args []*vector, n int) *vector {
				return set.Contains(args[1]).Masked(allValid(args[1:], n))
			}
		}
		return func(m *Meter, args []*vector, n int) *vector {
			l := readLists(args[0])
			rows := find(m, l, l.items, args[1])
			return eachRow(m, tBool, allValid(args[:1], n), n, func(i int) (bool, bool) {
				lo, hi := l.span(i)
				return rows[i] >= 0, lo == hi || !args[1].IsNull(i)
			})
		}
	}, tBool, anyList, anyType).prepared(listAndItem).with(seesNulls | total)
}

// constantSet returns the set of the items that are not null.
func constantSet(c *call, items *vector) *kernel.Set {
	m := c.env.meter(c.name)
	defer m.release()
	m.borrow(times(items.Len, kernel.SetRowBytes))
	if items.NullCount() > 0 {
		items = items.Take(items.Valid.Rows(items.Len))
	}
	return kernel.NewSetPolling(items, m.poll)
}

func listPosition(m *Meter, args []*vector, n int) *vector {
	l := readLists(args[0])
	rows := find(m, l, l.items, args[1])
	return eachRow(m, tInt32, nil, n, func(i int) (int32, bool) {
		lo, _ := l.span(i)
		return rows[i] - lo + 1, rows[i] >= 0
	})
}

// itemSet holds the items of one row of a list, leaving out nulls.
type itemSet struct {
	m    *Meter
	size int64 // of keys, in bytes
	keys map[string]bool
	key  []byte
	row  int // the row that is loaded, plus one
}

func (s *itemSet) reset() {
	s.keys = map[string]bool{}
	s.size = 0
}

// load makes the set hold the items of row i. A constant list is loaded only once.
func (s *itemSet) load(l listOperand, i int) {
	row := i&l.mask + 1
	if s.row == row {
		return
	}
	s.reset()
	s.row = row
	for lo, hi := l.span(i); lo < hi; lo++ {
		s.add(l.items, lo)
	}
}

func (s *itemSet) has(items *vector, row int32) bool {
	s.key = kernel.AppendKey(s.key[:0], items, int(row))
	s.m.step(itemWork + len(s.key))
	return s.keys[string(s.key)]
}

// add reports whether the item is new.
func (s *itemSet) add(items *vector, row int32) bool {
	if items.IsNull(int(row)) || s.has(items, row) {
		return false
	}
	s.size += int64(mapEntryBytes + len(s.key))
	s.m.borrow(s.size)
	s.keys[string(s.key)] = true
	return true
}

// listOverlap tests whether the first list holds all of the second's items, or else any of them.
func listOverlap(all bool) overload {
	return rowwise(func(m *Meter, args []*vector) func(int) (bool, bool) {
		a := readLists(args[0])
		b := readLists(args[1])
		set := itemSet{m: m}
		return func(i int) (bool, bool) {
			set.load(a, i)
			for lo, hi := b.span(i); lo < hi; lo++ {
				if !b.items.IsNull(int(lo)) && set.has(b.items, lo) != all {
					return !all, true
				}
			}
			return all, true
		}
	}, anyList, anyList).prepared(commonList)
}

// distinctItems returns the distinct items of the first list. Given two lists, it keeps only those that both hold.
func distinctItems(m *Meter, args []*vector, n int) *vector {
	l, other := readLists(args[0]), readLists(args[len(args)-1])
	seen, allowed := itemSet{m: m}, itemSet{m: m}
	return gatherLists(m, args[0].Type, l.items, allValid(args, n), n, func(rows []int32, i int) []int32 {
		seen.reset()
		if len(args) > 1 {
			allowed.load(other, i)
		}
		for lo, hi := l.span(i); lo < hi; lo++ {
			if seen.add(l.items, lo) && (len(args) == 1 || allowed.has(l.items, lo)) {
				rows = append(rows, lo)
			}
		}
		return rows
	})
}

func bindListUnique(c *call) evaluator {
	count := listLength(tUint64).bind(c)
	return func(m *Meter, args []*vector, n int) *vector {
		return count(m, []*vector{distinctItems(m, args, n)}, n)
	}
}
