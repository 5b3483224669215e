package function

import (
	"bytes"
	"cmp"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
	"github.com/ursusbridge/ursusbridge/internal/scalar/int128"
)

// The directions of an extreme. Each is also what a comparison returns for a value that lies further that way.
const (
	smallest = -1
	largest  = 1
)

// extremeAggregate is min or max. Here and below, sign is smallest or largest.
func extremeAggregate(sign int) overload {
	return overload{params: []*typ{anyType}, accumulate: func(c *call) func() Accumulator {
		t := c.types[0]
		c.result = t
		switch t.Physical() {
		case column.Int8:
			return integerExtreme[int8](t, sign).create
		case column.Int16:
			return integerExtreme[int16](t, sign).create
		case column.Int32:
			return integerExtreme[int32](t, sign).create
		case column.Int64:
			return integerExtreme[int64](t, sign).create
		case column.Uint8:
			return integerExtreme[uint8](t, sign).create
		case column.Uint16:
			return integerExtreme[uint16](t, sign).create
		case column.Uint32:
			return integerExtreme[uint32](t, sign).create
		case column.Uint64:
			return integerExtreme[uint64](t, sign).create
		case column.Float32:
			return numberExtreme[float32](t, sign).create
		case column.Float64:
			return numberExtreme[float64](t, sign).create
		case column.Int128:
			return wideExtreme(t, sign).create
		case column.String:
			return textExtreme(t, sign).create
		}
		return keyedExtreme(t, sign, 0, skipNulls).create
	}}
}

// maybe is a value, once one has been seen.
type maybe[T any] struct {
	value T
	seen  bool
}

func (m *maybe[T]) get() (T, bool) { return m.value, m.seen }

// offer keeps x if it lies further in the direction of sign. NaN is above every number.
func offer[T cmp.Ordered](m *maybe[T], x T, sign int) {
	if !m.seen || sign < 0 && (x < m.value || m.value != m.value) || sign > 0 && (x > m.value || x != x) {
		*m = maybe[T]{x, true}
	}
}

// numberExtreme is the reducer of min or max for numbers that Go can compare.
func numberExtreme[T cmp.Ordered](t *typ, sign int) reducer[maybe[T]] {
	return reducer[maybe[T]]{
		update: func(a *accumulator[maybe[T]], groups []int32, args []*vector) {
			offerAll(a.states, groups, column.Values[T](args[0]), sign)
		},
		merge: func(_ *accumulator[maybe[T]], into, from *maybe[T]) {
			if from.seen {
				offer(into, from.value, sign)
			}
		},
		result: results(t, (*maybe[T]).get),
	}
}

func offerAll[T cmp.Ordered](states []maybe[T], groups []int32, values []T, sign int) {
	for i, x := range values[:len(groups)] {
		offer(&states[groups[i]], x, sign)
	}
}

// integerExtreme adds a vectorised pass for input that has no groups.
func integerExtreme[T int128.Integer](t *typ, sign int) reducer[maybe[T]] {
	r := numberExtreme[T](t, sign)
	r.updateAll = func(_ *accumulator[maybe[T]], state *maybe[T], args []*vector) {
		least, greatest := kernel.Extremes(column.Values[T](args[0]))
		offer(state, least, sign)
		offer(state, greatest, sign)
	}
	return r
}

// wideExtreme is the reducer of min or max for 128-bit integers and decimals.
func wideExtreme(t *typ, sign int) reducer[maybe[hugeint]] {
	offer := func(m *maybe[hugeint], x hugeint) {
		if !m.seen || int128.Cmp(x, m.value) == sign {
			*m = maybe[hugeint]{x, true}
		}
	}
	return reducer[maybe[hugeint]]{
		update: func(a *accumulator[maybe[hugeint]], groups []int32, args []*vector) {
			if v := args[0]; v.Layout == column.Narrow {
				for i, x := range v.Int64s() {
					// A state that also fits 64 bits needs no wide comparison to keep its place.
					s := &a.states[groups[i]]
					best := int64(s.value.Lo)
					bestIsWide := s.value.Hi != best>>63
					if !s.seen || bestIsWide || (x < best) == (sign < 0) {
						offer(s, int128.From(x))
					}
				}
				return
			}
			for i, x := range wideValues(args[0]) {
				offer(&a.states[groups[i]], x)
			}
		},
		updateAll: func(_ *accumulator[maybe[hugeint]], state *maybe[hugeint], args []*vector) {
			v := args[0]
			if v.Layout == column.Narrow {
				least, greatest := kernel.Extremes(v.Int64s())
				v = column.New(t, []int64{least, greatest}, nil)
			}
			for _, x := range wideValues(v) {
				offer(state, x)
			}
		},
		merge: func(_ *accumulator[maybe[hugeint]], into, from *maybe[hugeint]) {
			if from.seen {
				offer(into, from.value)
			}
		},
		result: results(t, (*maybe[hugeint]).get),
	}
}

// bestText owns a copy of its value, so that it pins no batch.
type bestText struct {
	value  []byte
	prefix uint32 // the first four bytes, in a form that compares as they do
	seen   bool
}

// textExtreme reads a value's characters only when its first four bytes do not decide.
func textExtreme(t *typ, sign int) reducer[bestText] {
	offer := func(heap *int64, s *bestText, prefix uint32, value []byte) {
		if !s.seen || bytes.Compare(value, s.value) == sign {
			setBytes(heap, &s.value, append(s.value[:0], value...))
			s.prefix = prefix
			s.seen = true
		}
	}
	return reducer[bestText]{
		update: func(a *accumulator[bestText], groups []int32, args []*vector) {
			v := args[0].ToViews()
			views := v.Views()
			for i, g := range groups {
				s := &a.states[g]
				prefix := views[i].Prefix()
				if !s.seen || prefix == s.prefix || (prefix < s.prefix) == (sign < 0) {
					offer(&a.heap, s, prefix, views[i].Bytes(v.Blocks))
				}
			}
		},
		merge: func(a *accumulator[bestText], into, from *bestText) {
			if from.seen {
				offer(&a.heap, into, from.prefix, from.value)
			}
		},
		result: builtResults(t, func(b *column.Builder, s *bestText) {
			if s.seen {
				b.AppendBytes(s.value)
			} else {
				b.AppendNull()
			}
		}),
	}
}

// keyed is a value of any type and the key that it was chosen by, both encoded.
type keyed struct{ key, value []byte }

// keyedExtreme keeps the first argument of the earliest row at which argument number by is at its extreme.
func keyedExtreme(t *typ, sign, by, nullable int) reducer[keyed] {
	wins := func(s *keyed, key []byte) bool { return s.key == nil || bytes.Compare(key, s.key) == sign }
	return reducer[keyed]{
		nullable: nullable,
		update: func(a *accumulator[keyed], groups []int32, args []*vector) {
			var key []byte
			for i, g := range groups {
				s := &a.states[g]
				key = kernel.AppendKey(key[:0], args[by], i)
				if wins(s, key) {
					setBytes(&a.heap, &s.key, append(s.key[:0], key...))
					setBytes(&a.heap, &s.value, appendValue(s.value[:0], args[0], i))
				}
			}
		},
		merge: func(a *accumulator[keyed], into, from *keyed) {
			if from.key != nil && wins(into, from.key) {
				setBytes(&a.heap, &into.key, append(into.key[:0], from.key...))
				setBytes(&a.heap, &into.value, append(into.value[:0], from.value...))
			}
		},
		result: builtResults(t, func(b *column.Builder, s *keyed) { readValue(b, t, s.value) }),
	}
}
