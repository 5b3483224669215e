package kernel

import (
	"iter"
	"math/bits"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
)

// The sort is a radix sort that starts at the most significant bit. It never compares values, only 64-bit words:
//
//  1. The keys are turned into digits (sort_keys.go). A digit gives each row a word, or for a string a series of
//     words, so that ordering the rows by their words, one after another, orders them by the keys.
//  2. Two parallel arrays hold the row numbers and each row's current word. The first word is loaded.
//  3. A range of the arrays is scattered into buckets by the highest bits in which its words differ, and each bucket
//     is sorted in the same way. A short range is finished by insertion sort.
//  4. Rows whose words are equal load their next word, and go back to step 3. So a later key, or the tail of a long
//     string, is loaded only for rows that tie up to there.
//
// Every step keeps equal words in their order, so the sort is stable.

// SortKey is a column to order by.
type SortKey struct {
	Values           *column.Vector
	Desc, NullsFirst bool
}

// SortRowBytes is the least scratch memory that Sort takes for each row.
const SortRowBytes = 32

const (
	// parallelRows is the length from which a range's buckets are offered to other threads.
	parallelRows = 1 << 15
	// insertionRows is the length up to which a range is sorted by insertion.
	insertionRows = 24
	// radixBits is the most bits by which one pass scatters a range.
	radixBits = 11
	// smallRadixBits is the most bits for which a pass uses a smaller array of counts. Most ranges are short, and
	// they then have less to clear.
	smallRadixBits = 7
)

// Sort returns the numbers of n rows in the order of the keys. Equal rows keep their order. It calls poll often,
// on any of its threads; poll may panic with an *errs.Error to give up.
func Sort(keys []SortKey, n, threads int, poll func()) (order []int32, err error) {
	s := &sorter{poll: poll}
	if threads > 1 && n >= parallelRows {
		s.workers = &errgroup.Group{}
		s.workers.SetLimit(threads - 1)
		defer func() {
			workerErr := s.workers.Wait()
			if err == nil {
				err = workerErr
			}
		}()
	}
	defer errs.Recover(&err)
	return s.sort(keys, n), nil
}

// sorter holds the state of one sort. Threads work on disjoint ranges, so they share the arrays without a lock.
type sorter struct {
	digits     []sortDigit
	rows       []int32         // the row numbers, in the order reached so far
	words      []uint64        // words[i] is the current word of rows[i]
	spareRows  []int32         // where scatter writes, before it copies back
	spareWords []uint64        // the same for words
	workers    *errgroup.Group // nil if the caller's thread sorts alone
	poll       func()
}

// sortStep says which of a row's words is the current one.
type sortStep struct {
	digit int
	depth int // for a digit of strings, how many bytes earlier words have covered
}

// sort returns the order of the rows. It is complete only once s.workers have finished.
func (s *sorter) sort(keys []SortKey, n int) []int32 {
	s.rows = column.Sequence(0, n)
	if n <= 1 {
		return s.rows
	}
	for _, k := range keys {
		s.addKey(k)
	}
	if len(s.digits) == 0 {
		return s.rows
	}
	s.spareRows = mem.Raw[int32](n)
	s.spareWords = mem.Raw[uint64](n)
	// The rows are still in their first order, so a first digit of packed words serves as it is.
	s.words = s.digits[0].words
	if s.words == nil {
		s.words = mem.Raw[uint64](n)
		s.loadWords(0, n, sortStep{})
	}
	s.sortRange(0, n, sortStep{})
	return s.rows
}

// batches cuts a range into batches. Unless the range is short, it polls before each.
func (s *sorter) batches(lo, hi int) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		for at := lo; at < hi; at += column.BatchRows {
			if hi-lo > insertionRows {
				s.poll()
			}
			if !yield(at, min(at+column.BatchRows, hi)) {
				return
			}
		}
	}
}

// loadWords sets the words of a range to those that its rows have at a step.
func (s *sorter) loadWords(lo, hi int, step sortStep) {
	d := &s.digits[step.digit]
	for from, to := range s.batches(lo, hi) {
		words, rows := s.words[from:to], s.rows[from:to]
		if d.strings != nil {
			d.stringWords(words, rows, step.depth)
			continue
		}
		for i, r := range rows {
			words[i] = d.words[r]
		}
	}
}

// nextStep returns the step that decides among rows that share a word. It returns false if there is none, because
// the rows are equal in every key.
func (s *sorter) nextStep(step sortStep, word uint64) (sortStep, bool) {
	d := &s.digits[step.digit]
	if d.strings != nil && byte(word^d.flip) == continues {
		if step.depth == 0 {
			return sortStep{step.digit, prefixBytes}, true
		}
		return sortStep{step.digit, step.depth + stepBytes}, true
	}
	return sortStep{step.digit + 1, 0}, step.digit+1 < len(s.digits)
}

// sortRange sorts a range whose words are loaded for a step, by that step and all later ones.
func (s *sorter) sortRange(lo, hi int, step sortStep) {
	for {
		varying, sorted := s.inspect(lo, hi)
		switch {
		case varying == 0:
			// All words are equal. Looping, not recursing, keeps the stack flat over a long common prefix.
			next, ok := s.nextStep(step, s.words[lo])
			if !ok {
				return
			}
			step = next
			s.loadWords(lo, hi, step)
			continue
		case sorted:
			// Only the ties are left.
		case hi-lo <= insertionRows:
			insertionSort(s.words[lo:hi], s.rows[lo:hi])
		default:
			s.radixPass(lo, hi, step, varying)
			return
		}
		s.breakTies(lo, hi, step)
		return
	}
}

// inspect returns the bits in which a range's words differ, and whether the words are in order already.
func (s *sorter) inspect(lo, hi int) (varying uint64, sorted bool) {
	previous := s.words[lo]
	var descends byte
	for _, w := range s.words[lo:hi] {
		varying |= w ^ previous
		descends |= column.Bit(w < previous)
		previous = w
	}
	return varying, descends == 0
}

// insertionSort sorts words, and moves each row with its word.
func insertionSort(words []uint64, rows []int32) {
	rows = rows[:len(words)]
	for i := 1; i < len(words); i++ {
		word, row := words[i], rows[i]
		j := i
		for ; j > 0 && words[j-1] > word; j-- {
			words[j], rows[j] = words[j-1], rows[j-1]
		}
		words[j], rows[j] = word, row
	}
}

// breakTies takes a range whose words are in order, and sorts each run of equal words by the later steps.
func (s *sorter) breakTies(lo, hi int, step sortStep) {
	isLastStep := step.digit == len(s.digits)-1 && s.digits[step.digit].strings == nil
	if isLastStep {
		return
	}
	for end := lo; lo < hi; lo = end {
		end++
		for end < hi && s.words[end] == s.words[lo] {
			end++
		}
		if end/pollRows != lo/pollRows {
			s.poll()
		}
		if end-lo == 1 {
			continue
		}
		if next, ok := s.nextStep(step, s.words[lo]); ok {
			s.loadWords(lo, end, next)
			s.sortRange(lo, end, next)
		}
	}
}

// radixPass scatters a range into buckets by the highest of its varying bits, and sorts each bucket.
func (s *sorter) radixPass(lo, hi int, step sortStep, varying uint64) {
	top := bits.Len64(varying)
	// More bits are of no use once there are more buckets than rows, or below the lowest bit that varies.
	width := min(radixBits, bits.Len(uint(hi-lo)), top-bits.TrailingZeros64(varying))
	shift := top - width
	if hi-lo >= parallelRows && s.workers != nil {
		ends := make([]int32, 1<<width)
		s.scatter(lo, hi, shift, ends)
		s.sortBucketsInParallel(lo, ends, step)
		return
	}

	// An array of constant size stays on the stack.
	var ends []int32
	if width <= smallRadixBits {
		ends = new([1 << smallRadixBits]int32)[:1<<width]
	} else {
		ends = new([1 << radixBits]int32)[:1<<width]
	}
	s.scatter(lo, hi, shift, ends)
	start := lo
	for _, end := range ends {
		if int(end)-start > 1 {
			s.sortRange(start, int(end), step)
		}
		start = int(end)
	}
}

// scatter is a counting sort of a range, by the bits of each word from shift upwards that index ends.
// ends must hold zeros. Afterwards it holds the position where each bucket ends.
func (s *sorter) scatter(lo, hi, shift int, ends []int32) {
	mask := uint64(len(ends) - 1)
	shift &= 63 // This tells the compiler that the shifts below need no range check.
	for _, w := range s.words[lo:hi] {
		ends[w>>shift&mask]++
	}

	// Each count becomes its bucket's start, which then advances to its end as the bucket fills.
	start := int32(lo)
	for b, count := range ends {
		ends[b] = start
		start += count
	}
	toWords, toRows := s.spareWords, s.spareRows[:len(s.spareWords)]
	for from := lo; from < hi; from += pollRows {
		s.poll()
		words := s.words[from:min(from+pollRows, hi)]
		rows := s.rows[from:][:len(words)]
		for i, w := range words {
			to := &ends[w>>shift&mask]
			toWords[*to], toRows[*to] = w, rows[i]
			*to++
		}
	}
	copy(s.words[lo:hi], toWords[lo:hi])
	copy(s.rows[lo:hi], toRows[lo:hi])
}

// sortBucketsInParallel sorts buckets on this thread and on any that are idle. Each thread takes the next bucket
// until none is left. It does not wait for the other threads: Sort does.
func (s *sorter) sortBucketsInParallel(lo int, ends []int32, step sortStep) {
	var taken atomic.Int32
	sortBuckets := func() {
		for {
			b := int(taken.Add(1)) - 1
			if b >= len(ends) {
				return
			}
			start := lo
			if b > 0 {
				start = int(ends[b-1])
			}
			if int(ends[b])-start > 1 {
				s.sortRange(start, int(ends[b]), step)
			}
		}
	}
	worker := func() (err error) {
		defer errs.Recover(&err)
		sortBuckets()
		return nil
	}
	for int(taken.Load()) < len(ends) {
		if !s.workers.TryGo(worker) {
			break
		}
	}
	sortBuckets()
}
