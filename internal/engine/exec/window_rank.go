package exec

import (
	"math"
	"sort"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
	"github.com/ursusbridge/ursusbridge/internal/compute/kernel"
)

// rankedFrames finds the row that would come nth if a frame were sorted, without visiting the frame.
type rankedFrames struct {
	*chunk
	runs     []frames
	counts   []int32 // the rows of each frame
	order    []int32 // the row at each rank
	matrix   *kernel.Wavelet
	los, his []int32 // scratch space, for each run
}

// byValue orders rows by their first column.
var byValue = []sortKey{{}}

// ranksOf returns the place of each row in an order.
func (t *task) ranksOf(order []int32) []int32 {
	ranks := mem.Raw[int32](len(order))
	for rank, row := range order {
		t.pollAt(rank)
		ranks[row] = int32(rank)
	}
	return ranks
}

func (c *chunk) rankFrames(args *column.Batch, keys []sortKey, runs []frames) (*rankedFrames, error) {
	order, err := c.task.order(args, keys, 1)
	if err != nil {
		return nil, err
	}
	counts := make([]int32, len(runs[0].lo))
	for _, f := range runs {
		for i := range counts {
			counts[i] += f.hi[i] - f.lo[i]
		}
	}
	return &rankedFrames{
		chunk:  c,
		runs:   runs,
		counts: counts,
		order:  order,
		matrix: kernel.NewWavelet(c.ranksOf(order), c.poll),
		los:    make([]int32, len(runs)),
		his:    make([]int32, len(runs)),
	}, nil
}

// nth returns the row at rank n of a frame, or -1 if the frame is empty.
func (r *rankedFrames) nth(frame int, n int32) int32 {
	if r.counts[frame] == 0 {
		return -1
	}
	if len(r.runs) == 1 {
		return r.order[r.matrix.Nth(r.runs[0].lo[frame], r.runs[0].hi[frame], n)]
	}
	for k, f := range r.runs {
		r.los[k], r.his[k] = f.lo[frame], f.hi[frame]
	}
	return r.order[r.matrix.NthAmong(r.los, r.his, n)]
}

// rowsAt returns the row at ranks[i] of each frame i.
func (r *rankedFrames) rowsAt(ranks []int32) []int32 {
	rows := mem.Raw[int32](len(ranks))
	for i, n := range ranks {
		r.pollAt(i)
		rows[i] = r.nth(i, n)
	}
	return rows
}

// quantile computes a function that has FromRanks. The frames must be ranked by the values.
func (r *rankedFrames) quantile(fn *function.Aggregate, values *column.Vector) (*column.Vector, error) {
	return fn.FromRanks(r.counts, func(ranks []int32) *column.Vector { return values.TakeOrNull(r.rowsAt(ranks)) })
}

// quantiles answers a quantile from the values at given ranks of each frame.
func (c *chunk) quantiles(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	ranked, err := c.rankFrames(args, byValue, runs)
	if err != nil {
		return picks{}, err
	}
	values, err := ranked.quantile(call.Fn, args.Cols[0])
	return picks{values: values}, err
}

// edgeValues is first, last and any_value with an order of their own.
func (c *chunk) edgeValues(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	ranked, err := c.rankFrames(args, call.ownOrder(), runs)
	if err != nil {
		return picks{}, err
	}
	ranks := make([]int32, len(ranked.counts))
	if call.Fn.Name == "last" {
		for i, count := range ranked.counts {
			ranks[i] = count - 1
		}
	}
	return picks{args.Cols[0], ranked.rowsAt(ranks)}, nil
}

// deviations is mad: the median of the distances from each frame's median.
func (c *chunk) deviations(call windowCall, args *column.Batch, runs []frames) (picks, error) {
	median, err := function.BindAggregate(&function.Env{}, "median", []function.Arg{{Type: call.Col.T}})
	if err != nil {
		return picks{}, err
	}
	ranked, err := c.rankFrames(args, byValue, runs)
	if err != nil {
		return picks{}, err
	}
	medians, err := ranked.quantile(median, args.Cols[0])
	if err != nil {
		return picks{}, err
	}
	search := &distanceSearch{rankedFrames: ranked, values: column.Values[float64](args.Cols[0])}
	centres := column.Values[float64](medians)
	values, err := median.FromRanks(ranked.counts, func(ranks []int32) *column.Vector {
		distances := make([]float64, len(ranks))
		for i, n := range ranks {
			c.pollAt(i * distanceSteps)
			if ranked.counts[i] > 0 {
				distances[i] = search.nthDistance(i, centres[i], n)
			}
		}
		return column.New(call.Col.T, distances, medians.Valid)
	})
	return picks{values: values}, err
}

// distanceSteps is about how many short steps a search for one distance is worth.
const distanceSteps = 16

// distanceSearch ranks the values of frames by their distance from a centre.
type distanceSearch struct {
	*rankedFrames
	values []float64
	start  int32 // what the last search found
}

// nthDistance returns the distance at rank n, which is in the middle of the frame. The n+1 nearest values are
// neighbours in sorted order, so it searches for the rank at which they start.
func (s *distanceSearch) nthDistance(frame int, centre float64, n int32) float64 {
	if math.IsNaN(centre) || math.IsInf(centre, 0) {
		return math.NaN() // half of the values or more are not finite, and neither is their distance a number
	}
	value := func(rank int32) float64 { return s.values[s.nth(frame, rank)] }
	startsAfter := func(rank int32) bool { return centre-value(rank) > value(rank+n+1)-centre }
	const near = 2 // the start is seldom further than this from that of the frame before
	lo, hi := int32(0), s.counts[frame]-1-n
	if below := s.start - near; lo <= below && below < hi && startsAfter(below) {
		lo = below + 1
	}
	if above := s.start + near; lo <= above && above < hi && !startsAfter(above) {
		hi = above
	}
	s.start = lo + int32(sort.Search(int(hi-lo), func(i int) bool { return !startsAfter(lo + int32(i)) }))
	return max(math.Abs(value(s.start)-centre), math.Abs(value(s.start+n)-centre))
}
