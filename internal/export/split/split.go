// Package split sorts a stream's rows into Hive partitions, in bounded memory and with few files open.
//
// A few partitions, or partitions that arrive one after another, are written as they come. Otherwise rows go
// to buckets in a scratch file, and each bucket is then split in the same way. A partition keeps its rows'
// order, and is opened at most twice.
//
// keys.go numbers the partitions and names their directories, and split.go decides where rows go.
package split

import (
	"cmp"
	"context"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/spill"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Output takes the rows of one partition.
type Output interface {
	Write(*column.Batch) error
	Close() error
}

// Config says how to split.
type Config struct {
	Keys []column.Field
	// Create starts the output for a directory.
	Create func(dir string) Output
	// Scratch names a new scratch file.
	Scratch func() (localfs.FS, string)
	// BufferBytes is how much is gathered before rows are sorted, or 0 for the default.
	BufferBytes int64
	// MaxOpen is the most outputs that are open at once, or 0 for the default.
	MaxOpen int
}

// The defaults of a Config.
const (
	DefaultBufferBytes = 48 << 20
	DefaultMaxOpen     = 16
)

const (
	fanOut = spill.Buckets // buckets at each level

	// rowsPerWrite is the mean number of rows for each of a few partitions at which they are written.
	rowsPerWrite = 2048
	// rowsPerRun is the least mean length of runs of one partition that counts as sorted input.
	rowsPerRun = 16

	// A batch is taken for a small part of a large page if it pins more than this part of the buffer,
	// and more than so many bytes for each row.
	largeBatchPart = 8
	largeRowBytes  = 512
)

// Splitter is one export's partitioning. It is for one goroutine, and must be closed.
type Splitter struct {
	ctx        context.Context
	config     Config
	keys       *keys
	top        level
	partitions []partition // by id
	open       []int32     // ids, least recently written first

	// perPartition is scratch memory for drain: first a count of rows, then a target. It is all zero between uses.
	perPartition []int32
}

type partition struct {
	out    Output // nil unless it is open
	closed bool   // it has had its one chance to be written as it comes
	depth  int8   // the level that its next rows must wait for, because earlier ones do
}

// level is one pass over the rows: the stream itself, or a bucket of the level above.
type level struct {
	depth      int8
	partitions int             // how many can occur
	held       []*column.Batch // whose last column is the partition's id
	rows       int             // of held
	bytes      int64           // of held
	spill      *spill.File
	waiting    [fanOut]int // the partitions in each bucket
}

// few reports whether all the level's partitions can be open at once.
func (s *Splitter) few(l *level) bool { return l.partitions <= s.config.MaxOpen }

// New returns a splitter.
func New(ctx context.Context, config Config) *Splitter {
	config.BufferBytes = cmp.Or(config.BufferBytes, DefaultBufferBytes)
	config.MaxOpen = cmp.Or(config.MaxOpen, DefaultMaxOpen)
	return &Splitter{ctx: ctx, config: config, keys: newKeys(config.Keys)}
}

// Add takes rows, as their key columns and their other columns. It keeps the latter.
func (s *Splitter) Add(keys, data *column.Batch) error {
	ids, err := s.keys.assign(keys)
	if err != nil {
		return err
	}
	fresh := len(s.keys.dirs) - len(s.partitions)
	s.partitions = append(s.partitions, make([]partition, fresh)...)
	s.perPartition = append(s.perPartition, make([]int32, fresh)...)
	s.top.partitions = len(s.partitions)
	cols := append(slices.Clip(data.Cols), column.New(column.Of(column.Int32), ids, nil))
	return s.add(&s.top, &column.Batch{Cols: cols, Len: data.Len})
}

// Finish writes all that is held back, and closes every output.
func (s *Splitter) Finish() error { return s.finish(&s.top) }

// Close drops the scratch file.
func (s *Splitter) Close() { s.top.spill.Close() }

func (s *Splitter) add(l *level, b *column.Batch) error {
	large := max(s.config.BufferBytes/largeBatchPart, int64(b.Len)*largeRowBytes)
	if !s.few(l) && b.Size() > large {
		b = b.Compact()
	}
	l.held = append(l.held, b)
	l.rows += b.Len
	l.bytes += b.Size()
	full := l.bytes >= s.config.BufferBytes
	// With few partitions, a batch is split while it is still in the cache.
	worthWriting := l.depth == 0 && s.few(l) && l.rows >= rowsPerWrite*l.partitions
	if full || worthWriting {
		return s.drain(l, false)
	}
	return nil
}

// drain sends the rows that l holds to their outputs, or else to its buckets. After the last, l gets no more rows.
func (s *Splitter) drain(l *level, last bool) error {
	if len(l.held) == 0 {
		return nil
	}
	b := column.ConcatBatches(l.held)
	l.held = nil
	l.rows = 0
	l.bytes = 0
	idColumn := len(b.Cols) - 1
	buckets, direct := s.route(l, column.Values[int32](b.Cols[idColumn]), last)

	// The partitions that are open go first, before a new one can push them out.
	var open, fresh []partitionRows
	for _, p := range direct {
		if s.partitions[p.id].out != nil {
			open = append(open, p)
		} else {
			fresh = append(fresh, p)
		}
	}
	data := &column.Batch{Cols: b.Cols[:idColumn], Len: b.Len}
	for _, p := range append(open, fresh...) {
		if err := s.write(p.id, takeRows(data, p.rows, s.few(l)), last); err != nil {
			return err
		}
	}
	for bucket, rows := range buckets {
		if len(rows) == 0 {
			continue
		}
		if err := s.setAside(l, bucket, b.Take(rows)); err != nil {
			return err
		}
	}
	return nil
}

// partitionRows is the rows of a batch that belong to one partition, ascending.
type partitionRows struct {
	id   int32
	rows []int32
}

// route gives each row a target: one of the level's buckets, or a partition that is written now.
func (s *Splitter) route(l *level, ids []int32, last bool) (buckets [][]int32, direct []partitionRows) {
	present, runs := s.count(ids)
	sorted := l.depth == 0 && runs <= len(present)+1 && rowsPerRun*runs <= len(ids)

	sizes := make([]int32, fanOut) // of each target; the buckets are numbered first
	for _, id := range present {
		p := &s.partitions[id]
		target := bucketOf(id, l.depth)
		switch {
		case p.depth > l.depth: // its earlier rows are in the bucket
		case p.out != nil || last || s.few(l) || sorted && !p.closed:
			target = int32(len(sizes))
			sizes = append(sizes, 0)
			direct = append(direct, partitionRows{id: id})
		default:
			p.depth = l.depth + 1
			l.waiting[target]++
		}
		sizes[target] += s.perPartition[id]
		s.perPartition[id] = target
	}
	rows := groupRows(ids, s.perPartition, sizes)
	for _, id := range present {
		s.perPartition[id] = 0
	}
	for i := range direct {
		direct[i].rows = rows[fanOut+i]
	}
	return rows[:fanOut], direct
}

// bucketOf returns a digit of the id, in base fanOut.
func bucketOf(id int32, depth int8) int32 {
	for range depth {
		id /= fanOut
	}
	return id % fanOut
}

// count fills perPartition, and returns the partitions that occur and the number of runs of equal ones.
func (s *Splitter) count(ids []int32) (present []int32, runs int) {
	counts := s.perPartition
	previous := int32(-1)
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
	all := make([]int32, len(ids))
	next := make([]int32, len(sizes))
	rows := make([][]int32, len(sizes))
	at := int32(0)
	for t, size := range sizes {
		next[t] = at
		rows[t] = all[at : at+size]
		at += size
	}
	for row, id := range ids {
		t := targets[id]
		all[next[t]] = int32(row)
		next[t]++
	}
	return rows
}

// takeRows returns one partition's rows. Among many partitions, each gets only its own part of a dictionary,
// or every small file would carry the whole of it through the writer.
func takeRows(data *column.Batch, rows []int32, fewPartitions bool) *column.Batch {
	first := int(rows[0])
	end := int(rows[len(rows)-1]) + 1
	if end-first == len(rows) {
		data = data.Slice(first, end)
	} else {
		data = data.Take(rows)
	}
	if fewPartitions {
		return data
	}
	return data.Map(data.Len, func(v *column.Vector) *column.Vector {
		if v.Layout == column.Dict {
			return v.Compact()
		}
		return v
	})
}

// write opens a partition if need be, in place of the one that has waited longest. It closes it after its last rows.
func (s *Splitter) write(id int32, data *column.Batch, last bool) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	p := &s.partitions[id]
	if p.out == nil {
		if len(s.open) == s.config.MaxOpen {
			if err := s.close(s.open[0]); err != nil {
				return err
			}
		}
		p.out = s.config.Create(s.keys.dirs[id])
	}
	s.open = append(without(s.open, id), id)
	if err := p.out.Write(data); err != nil || !last {
		return err
	}
	return s.close(id)
}

func without(ids []int32, id int32) []int32 {
	return slices.DeleteFunc(ids, func(other int32) bool { return other == id })
}

func (s *Splitter) close(id int32) error {
	p := &s.partitions[id]
	out := p.out
	p.out = nil
	p.closed = true
	s.open = without(s.open, id)
	return out.Close()
}

func (s *Splitter) setAside(l *level, bucket int, b *column.Batch) error {
	if l.spill == nil {
		file, err := spill.New(s.config.Scratch())
		if err != nil {
			return err
		}
		l.spill = file
	}
	return l.spill.Write(bucket, b)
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
	for bucket := range fanOut {
		if err := s.splitBucket(l, bucket); err != nil {
			return err
		}
	}
	return nil
}

func (s *Splitter) splitBucket(above *level, bucket int) error {
	l := &level{depth: above.depth + 1, partitions: above.waiting[bucket]}
	defer func() { l.spill.Close() }()
	err := above.spill.Read(bucket, func(b *column.Batch) error {
		if err := s.ctx.Err(); err != nil {
			return err
		}
		return s.add(l, b)
	})
	if err != nil {
		return err
	}
	return s.finish(l)
}
