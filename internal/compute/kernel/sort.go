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

// SortKey is a column to order by.
type SortKey struct {
	Values           *column.Vector
	Desc, NullsFirst bool
}

// SortRowBytes is the least scratch memory that Sort takes for each row.
const SortRowBytes = 32

// Sort returns the numbers of n rows in the order of the keys, equal rows in their own order. It is a radix
// sort from the most significant bit. It calls poll often, on any of its threads; poll may panic with an
// *errs.Error to give up.
func Sort(keys []SortKey, n, threads int, poll func()) (order []int32, err error) {
	s := &sorter{poll: poll}
	if threads > 1 && n >= sharedRows {
		s.helpers = &errgroup.Group{}
		s.helpers.SetLimit(threads - 1)
		defer func() {
			if failed := s.helpers.Wait(); err == nil {
				err = failed
			}
		}()
	}
	defer errs.Recover(&err)
	return s.sort(keys, n), nil
}

const (
	sharedRows    = 1 << 15 // a range this long is worth asking for help with
	insertionRows = 24
	radixBits     = 11
)

// sorter orders ranges of rows by the words beside them. Ranges are disjoint, so threads share the arrays.
type sorter struct {
	digits            []sortDigit
	rows, spareRows   []int32
	words, spareWords []uint64
	helpers           *errgroup.Group
	poll              func()
}

// sortPlace says which word of the order is at hand.
type sortPlace struct{ digit, depth int }

func (s *sorter) sort(keys []SortKey, n int) []int32 {
	s.rows = column.Sequence(0, n)
	for _, k := range keys {
		if n > 1 {
			s.addKey(k)
		}
	}
	if len(s.digits) == 0 {
		return s.rows
	}
	s.spareRows, s.spareWords = mem.Raw[int32](n), mem.Raw[uint64](n)
	if s.words = s.digits[0].words; s.words == nil {
		s.words = mem.Raw[uint64](n)
		s.load(0, n, sortPlace{})
	}
	s.order(0, n, sortPlace{})
	return s.rows
}

// runs cuts a range into pieces, and polls before each long one.
func (s *sorter) runs(lo, hi int) iter.Seq2[int, int] {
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

func (s *sorter) load(lo, hi int, at sortPlace) {
	d := &s.digits[at.digit]
	for lo, hi := range s.runs(lo, hi) {
		words, rows := s.words[lo:hi], s.rows[lo:hi]
		if d.strings != nil {
			d.stringWords(words, rows, at.depth)
			continue
		}
		for i, r := range rows {
			words[i] = d.words[r]
		}
	}
}

// after returns the place that decides among rows that share a word, if there is one.
func (s *sorter) after(at sortPlace, word uint64) (sortPlace, bool) {
	if d := &s.digits[at.digit]; d.strings != nil && byte(word^d.flip) == goesOn {
		if at.depth == 0 {
			return sortPlace{at.digit, prefixBytes}, true
		}
		return sortPlace{at.digit, at.depth + stepBytes}, true
	}
	return sortPlace{at.digit + 1, 0}, at.digit+1 < len(s.digits)
}

// order sorts a range whose words are loaded.
func (s *sorter) order(lo, hi int, at sortPlace) {
	for {
		varying, sorted := s.survey(lo, hi)
		switch {
		case varying == 0:
			var more bool
			if at, more = s.after(at, s.words[lo]); !more {
				return
			}
			s.load(lo, hi, at)
			continue
		case sorted:
		case hi-lo <= insertionRows:
			insertionSort(s.words[lo:hi], s.rows[lo:hi])
		default:
			s.split(lo, hi, at, varying)
			return
		}
		s.settleTies(lo, hi, at)
		return
	}
}

// survey returns the bits in which a range's words differ, and whether they are in order already.
func (s *sorter) survey(lo, hi int) (varying uint64, sorted bool) {
	previous, falls := s.words[lo], byte(0)
	for _, w := range s.words[lo:hi] {
		varying |= w ^ previous
		falls |= column.Bit(w < previous)
		previous = w
	}
	return varying, falls == 0
}

func insertionSort(words []uint64, rows []int32) {
	rows = rows[:len(words)]
	for i := 1; i < len(words); i++ {
		w, r, j := words[i], rows[i], i
		for ; j > 0 && words[j-1] > w; j-- {
			words[j], rows[j] = words[j-1], rows[j-1]
		}
		words[j], rows[j] = w, r
	}
}

// settleTies orders each run of equal words in a sorted range by what comes after.
func (s *sorter) settleTies(lo, hi int, at sortPlace) {
	if at.digit == len(s.digits)-1 && s.digits[at.digit].strings == nil {
		return
	}
	for end := lo; lo < hi; lo = end {
		for end++; end < hi && s.words[end] == s.words[lo]; {
			end++
		}
		if end/pollRows != lo/pollRows {
			s.poll()
		}
		if end-lo == 1 {
			continue
		}
		if next, more := s.after(at, s.words[lo]); more {
			s.load(lo, end, next)
			s.order(lo, end, next)
		}
	}
}

// split deals a range into buckets by its highest varying bits, and sorts each.
func (s *sorter) split(lo, hi int, at sortPlace, varying uint64) {
	top := bits.Len64(varying)
	width := min(radixBits, bits.Len(uint(hi-lo)), top-bits.TrailingZeros64(varying))
	if hi-lo >= sharedRows && s.helpers != nil {
		ends := make([]int32, 1<<width)
		s.deal(lo, hi, top-width, ends)
		s.share(lo, ends, at)
		return
	}
	var ends []int32
	if width <= 7 {
		ends = new([1 << 7]int32)[:1<<width] // most ranges are short, and clear less
	} else {
		ends = new([1 << radixBits]int32)[:1<<width]
	}
	s.deal(lo, hi, top-width, ends)
	for _, end := range ends {
		if int(end)-lo > 1 {
			s.order(lo, int(end), at)
		}
		lo = int(end)
	}
}

// deal moves rows to their buckets, and leaves the end of each in ends.
func (s *sorter) deal(lo, hi, shift int, ends []int32) {
	mask := uint64(len(ends) - 1)
	shift &= 63
	for _, w := range s.words[lo:hi] {
		ends[w>>shift&mask]++
	}
	next := int32(lo)
	for b, count := range ends {
		ends[b], next = next, next+count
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

// share sorts buckets with whichever threads are idle.
func (s *sorter) share(lo int, ends []int32, at sortPlace) {
	var taken atomic.Int32
	work := func() {
		for b := int(taken.Add(1)) - 1; b < len(ends); b = int(taken.Add(1)) - 1 {
			start := lo
			if b > 0 {
				start = int(ends[b-1])
			}
			if int(ends[b])-start > 1 {
				s.order(start, int(ends[b]), at)
			}
		}
	}
	help := func() (err error) {
		defer errs.Recover(&err)
		work()
		return nil
	}
	for int(taken.Load()) < len(ends) && s.helpers.TryGo(help) {
	}
	work()
}
