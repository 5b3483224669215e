package function

import (
	"encoding/binary"
	"math"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// collectors are the aggregates whose state grows with their input.
func collectors() []entry {
	fractions := func(bind func(*call) reducer[valueBuffer]) []overload {
		return []overload{agg(bind, nil, anyType, tDouble), agg(bind, nil, anyType, column.ListOf(tDouble))}
	}
	return []entry{
		def("list, array_agg", "list(n)",
			"A list of the values, nulls included.",
			agg(bindList, nil, anyType).with(ordered)),
		def("string_agg, group_concat, listagg", "string_agg(s, '-')",
			"Joins the values with a separator, by default a comma.",
			agg(bindStringAgg, tText, anyType, tText).with(ordered).upTo(1)...),
		def("median", "median(n)",
			"The middle value, or the mean of the middle two where that has a meaning.",
			agg(bindMedian, nil, anyType)),
		def("quantile_cont", "quantile_cont(n, [0.25, 0.75])",
			"The value at a fraction, or a list of them, between its neighbours.",
			fractions(bindContinuous)...),
		def("quantile_disc, quantile", "quantile_disc(n, 0.75)",
			"The first value at or past a fraction, or a list of them.",
			fractions(bindDiscrete)...),
		def("approx_quantile, reservoir_quantile", "approx_quantile(n, 1)",
			"The same as quantile_disc, so it is exact.",
			fractions(bindDiscrete)...),
		def("mad", "mad(n)",
			"The median distance from the median, as a DOUBLE.",
			agg(bindDeviation, tDouble, tDouble)),
		def("mode", "mode(s)",
			"The most frequent value; the earliest, among equals.",
			agg(bindMode, nil, anyType).with(ordered)),
		def("approx_top_k", "approx_top_k(s, 1)",
			"A list of the k most frequent values. It is exact.",
			agg(bindFrequent, nil, anyType, tInt64)),
		def("histogram", "histogram(s)",
			"A map from each value to its count.",
			agg(bindHistogram, nil, anyType)),
		def("entropy", "entropy(n)",
			"The Shannon entropy, in bits.",
			agg(bindEntropy, tDouble, anyType)),
		def("approx_count_distinct", "approx_count_distinct(s)",
			"An estimate of the number of distinct values, within about 2%.",
			agg(bindSketch, tInt64, anyType)),
	}
}

func bindList(c *call) reducer[valueBuffer] {
	c.result = column.ListOf(c.types[0])
	r := collect(c.env, c.types[0], func(lists *vector) *vector { return lists })
	r.nullable = 1
	return r
}

// collect keeps every value. finish is given a list for each group, which is null if the group has none.
func collect(env *Env, t *typ, finish func(lists *vector) *vector) reducer[valueBuffer] {
	return reducer[valueBuffer]{
		update: func(a *accumulator[valueBuffer], groups []int32, args []*vector) {
			p := poller{env: env}
			hasLongValue := (t.IsBytes() || t.IsNested()) && args[0].StoredSize() > longBuffer
			for i, g := range groups {
				s := &a.states[g]
				tail := s.appendable()
				if hasLongValue {
					tail = roomForValue(env, tail, RowBytes(args[0], i))
				}
				s.add(&a.heap, 1, p.appendValue(tail, args[0], i))
			}
		},
		merge:  mergeBuffers,
		result: func(states []valueBuffer) *vector { return finish(decodeLists(env, t, states)) },
	}
}

// roomForValue grows a tail at once for a long value. The operator counts a state only after it has grown, so a value
// that could not fit is refused here.
func roomForValue(env *Env, tail []byte, size int64) []byte {
	const bytesPerTag = 8 // as in a list of BIGINT
	if size <= longBuffer {
		return tail
	}
	size += size/bytesPerTag + binary.MaxVarintLen64
	m := env.meter("an aggregate")
	defer m.release()
	m.borrow(bufferCost * size)
	return append(mem.Raw[byte](len(tail) + int(size))[:0], tail...)
}

// decodeLists returns a list of the values of type t in each buffer, or null for an empty buffer.
func decodeLists(env *Env, t *typ, states []valueBuffer) *vector {
	offsets := make([]int32, len(states)+1)
	valid := column.NewBitmap(len(states))
	itemCount := 0
	for i, s := range states {
		itemCount += s.count
		if itemCount > math.MaxInt32 {
			refuse("an aggregate cannot collect more than %d values", math.MaxInt32)
		}
		offsets[i+1] = int32(itemCount)
		valid.Put(i, s.count > 0)
	}
	if valid.Count(len(states)) == len(states) {
		valid = nil
	}

	if t.IsBytes() || t.IsNested() {
		// A short text takes far more as a view than the state has counted for it.
		m := env.meter("an aggregate's result")
		defer m.release()
		m.borrow(times(itemCount, slotBytes(t)))
	}
	items := column.NewBuilder(t, itemCount)
	p := poller{env: env}
	for i := range states {
		states[i].each(func(rest []byte) {
			for len(rest) > 0 {
				rest = p.readValue(items, t, rest)
				p.step()
			}
		})
	}
	return column.NewList(column.ListOf(t), offsets, items.Finish(), valid)
}

// bindStringAgg keeps a separator in front of every value, and drops the first at the end.
func bindStringAgg(c *call) reducer[valueBuffer] {
	c.types[0] = tText
	separator := option(c, 1, ",")
	return reducer[valueBuffer]{
		update: func(a *accumulator[valueBuffer], groups []int32, args []*vector) {
			m := c.env.meter(c.name)
			defer m.release()
			m.Expect(times(len(groups), len(separator)))
			for i, g := range groups {
				s := &a.states[g]
				tail := append(s.appendable(), separator...)
				tail = append(tail, args[0].Bytes(i)...)
				s.add(&a.heap, 1, tail)
			}
		},
		merge:  mergeBuffers,
		result: func(states []valueBuffer) *vector { return joinBuffers(c.env, states, len(separator)) },
	}
}

// joinBuffers returns the bytes of each buffer after the first few as a text, or null for a buffer without values.
func joinBuffers(env *Env, states []valueBuffer, skip int) *vector {
	b := column.NewBuilder(tText, len(states))
	var parts []*vector
	for i := range states {
		s := &states[i]
		switch {
		case s.count == 0:
			b.AppendNull()
		case s.full == nil:
			b.AppendBytes(s.tail[skip:])
		default: // A long text becomes a part of its own, which spares the builder's copy.
			text := s.joined(env)[skip:]
			if len(text) > math.MaxInt32 {
				refuse("string_agg cannot make a text of more than %d bytes", math.MaxInt32)
			}
			parts = append(parts, b.Finish(), column.NewStrings(tText, []int32{0, int32(len(text))}, text, nil).ToViews())
			b = column.NewBuilder(tText, 0)
		}
	}
	return column.Concat(tText, append(parts, b.Finish()))
}
