// Package split sorts a stream's rows into Hive partitions, in bounded memory and with few files open.
//
// A few partitions, or partitions that arrive one after another, are written as they come. Otherwise rows go
// to buckets in a scratch file, and each bucket is then split in the same way. A partition keeps its rows'
// order, and is opened at most twice.
package split

import (
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Output takes the rows of one partition.
type Output interface {
	Write(*column.Batch) error
	Close() error
}

const (
	maxOpen = 16
	fanOut  = 128
)

// BufferBytes is how much is gathered before rows are sorted. Tests lower it.
var BufferBytes int64 = 48 << 20

// Splitter is one export's partitioning. It is for one goroutine, and must be closed.
type Splitter struct {
	ctx     context.Context
	keys    *keys
	create  func(dir string) Output
	scratch func() (localfs.FS, string)
	top     level
	states  []state // by partition
	open    []int32 // least recently written first
	counts  []int32 // by partition; all zero between uses
}

type state struct {
	out    Output
	closed bool // it has had its one chance to be written as it comes
	depth  int8 // the level that its next rows must wait for, because earlier ones do
}

// level is one pass over the rows: the stream itself, or a bucket of the level above.
type level struct {
	depth      int8
	partitions int             // how many can occur
	held       []*column.Batch // whose last column is the partition
	rows       int
	bytes      int64
	spill      *spill
	waiting    [fanOut]int // partitions in each bucket
}

// New returns a splitter by these key columns. create starts the output for a directory.
func New(ctx context.Context, keyFields []column.Field, create func(dir string) Output, scratch func() (localfs.FS, string)) *Splitter {
	return &Splitter{ctx: ctx, keys: newKeys(keyFields), create: create, scratch: scratch}
}

// Add takes rows, as their key columns and their other columns. It keeps the latter.
func (s *Splitter) Add(keys, data *column.Batch) error {
	ids, err := s.keys.assign(keys)
	if err != nil {
		return err
	}
	fresh := len(s.keys.dirs) - len(s.states)
	s.states, s.counts = append(s.states, make([]state, fresh)...), append(s.counts, make([]int32, fresh)...)
	s.top.partitions = len(s.states)
	cols := append(slices.Clip(data.Cols), column.New(column.Of(column.Int32), ids, nil))
	return s.add(&s.top, &column.Batch{Cols: cols, Len: data.Len})
}

// Finish writes all that is held back, and closes every output.
func (s *Splitter) Finish() error { return s.finish(&s.top) }

// Close drops the scratch file.
func (s *Splitter) Close() { s.top.spill.close() }

func (s *Splitter) add(l *level, b *column.Batch) error {
	if l.partitions > maxOpen && b.Size() > max(BufferBytes/8, int64(b.Len)<<9) { // it may be a small part of a large page
		b = b.Compact()
	}
	l.held, l.rows, l.bytes = append(l.held, b), l.rows+b.Len, l.bytes+b.Size()
	// With few partitions, a batch is split while it is still in the cache.
	if l.bytes >= BufferBytes || l.depth == 0 && l.partitions <= maxOpen && l.rows >= 2048*l.partitions {
		return s.drain(l, false)
	}
	return nil
}

// drain sends the rows that l holds to their outputs, or else to its buckets.
func (s *Splitter) drain(l *level, last bool) error {
	if len(l.held) == 0 {
		return nil
	}
	b := column.ConcatBatches(l.held)
	l.held, l.rows, l.bytes = nil, 0, 0
	data, ids := &column.Batch{Cols: b.Cols[:len(b.Cols)-1], Len: b.Len}, column.Values[int32](b.Cols[len(b.Cols)-1])
	present, runs := s.count(ids)
	few, inTurn := l.partitions <= maxOpen, runs <= len(present)+1 && 16*runs <= b.Len

	// Each row has a target: a partition that is written now, or one of the buckets, which are numbered first.
	sizes, direct := make([]int32, fanOut), []int32(nil)
	for _, id := range present {
		st, target := &s.states[id], bucketOf(id, l.depth)
		switch {
		case st.depth > l.depth:
		case st.out != nil || last || few || inTurn && l.depth == 0 && !st.closed:
			target, sizes, direct = int32(len(sizes)), append(sizes, 0), append(direct, id)
		default:
			st.depth = l.depth + 1
			l.waiting[target]++
		}
		sizes[target] += s.counts[id]
		s.counts[id] = target
	}
	rows := groupRows(ids, s.counts, sizes)
	for _, id := range present {
		s.counts[id] = 0
	}

	// Those that are open go first, before one that is new can push them out.
	for _, isOpen := range []bool{true, false} {
		for i, id := range direct {
			if r := rows[fanOut+i]; r != nil && (s.states[id].out != nil) == isOpen {
				if err := s.write(id, data, r, few, last); err != nil {
					return err
				}
				rows[fanOut+i] = nil
			}
		}
	}
	for bucket, r := range rows[:fanOut] {
		if len(r) > 0 {
			if err := s.setAside(l, bucket, b.Take(r)); err != nil {
				return err
			}
		}
	}
	return nil
}

func bucketOf(id int32, depth int8) int32 {
	for range depth {
		id /= fanOut
	}
	return id % fanOut
}

// count fills counts, and returns the partitions that occur and the number of runs of equal ones.
func (s *Splitter) count(ids []int32) (present []int32, runs int) {
	counts, previous := s.counts, int32(-1)
	for _, id := range ids {
		if counts[id] == 0 {
			present = append(present, id)
		}
		counts[id]++
		if id != previous {
			runs++
		}
		previous = id
	}
	return present, runs
}

// groupRows is a counting sort: it returns the ascending rows of each target, given how many there are.
func groupRows(ids, targets, sizes []int32) [][]int32 {
	all, next, rows := make([]int32, len(ids)), make([]int32, len(sizes)), make([][]int32, len(sizes))
	at := int32(0)
	for t, size := range sizes {
		next[t], rows[t] = at, all[at:at+size]
		at += size
	}
	for row, id := range ids {
		t := targets[id]
		all[next[t]] = int32(row)
		next[t]++
	}
	return rows
}

func (s *Splitter) write(id int32, data *column.Batch, rows []int32, few, last bool) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	st := &s.states[id]
	if st.out == nil {
		if len(s.open) == maxOpen {
			if err := s.close(s.open[0]); err != nil {
				return err
			}
		}
		st.out = s.create(s.keys.dirs[id])
	}
	s.open = append(slices.DeleteFunc(s.open, func(open int32) bool { return open == id }), id)
	if first := int(rows[0]); int(rows[len(rows)-1])-first+1 == len(rows) {
		data = data.Slice(first, first+len(rows))
	} else {
		data = data.Take(rows)
	}
	if !few { // or each of many small files would carry a large dictionary through the writer
		data = data.Map(data.Len, func(v *column.Vector) *column.Vector {
			if v.Layout == column.Dict {
				return v.Compact()
			}
			return v
		})
	}
	if err := st.out.Write(data); err != nil || !last {
		return err
	}
	return s.close(id)
}

func (s *Splitter) close(id int32) error {
	st := &s.states[id]
	out := st.out
	st.out, st.closed = nil, true
	s.open = slices.DeleteFunc(s.open, func(open int32) bool { return open == id })
	return out.Close()
}

func (s *Splitter) setAside(l *level, bucket int, b *column.Batch) (err error) {
	if l.spill == nil {
		if l.spill, err = newSpill(s.scratch()); err != nil {
			return err
		}
	}
	return l.spill.write(bucket, b)
}

func (s *Splitter) finish(l *level) error {
	if err := s.drain(l, true); err != nil {
		return err
	}
	for len(s.open) > 0 {
		if err := s.close(s.open[0]); err != nil {
			return err
		}
	}
	if l.spill == nil {
		return nil
	}
	for bucket, partitions := range l.waiting {
		if err := s.splitBucket(l, bucket, partitions); err != nil {
			return err
		}
	}
	return nil
}

func (s *Splitter) splitBucket(above *level, bucket, partitions int) error {
	l := &level{depth: above.depth + 1, partitions: partitions}
	defer func() { l.spill.close() }()
	if err := above.spill.read(bucket, func(b *column.Batch) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		return s.add(l, b)
	}); err != nil {
		return err
	}
	return s.finish(l)
}
