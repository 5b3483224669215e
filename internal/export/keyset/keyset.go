// Package keyset finds the old rows that have the keys of an upsert, in bounded memory.
//
// The keys go into a hash table, in which the old rows are then looked up. If they outgrow their share of memory, both
// sides go to buckets in scratch files by their hashes, and each pair of buckets is matched in the same way.
//
// keyset.go has those steps, table.go the hash table, buckets.go the scratch files, and encode.go the bytes of a key.
package keyset

import (
	"cmp"
	"context"
	"encoding/binary"
	"sync"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/storage/localfs"
)

// Purpose says what becomes of the old rows that have a key.
type Purpose byte

// The purposes.
const (
	Replace Purpose = iota
	Delete
)

// Config says what the keys are, and where they may wait.
type Config struct {
	Fields []column.Field
	// Scratch names a new scratch file.
	Scratch func() (localfs.FS, string)
	// BufferBytes is how many bytes of keys are held in memory, or 0 for the default.
	BufferBytes int
}

const defaultBufferBytes = 32 << 20

// Matches are the old rows that have the keys.
type Matches struct {
	// Rows has their positions, by the numbers of the files that have any.
	Rows              map[int]*roaring64.Bitmap
	Replaced, Deleted int64
}

// Set takes all the keys, those to replace first, and then all the old rows. It must be closed.
type Set struct {
	ctx    context.Context
	config Config

	mu      sync.Mutex
	table   table
	keys    *buckets // nil while the table holds them all
	probes  *buckets
	matches Matches
}

// New returns an empty set.
func New(ctx context.Context, config Config) *Set {
	config.BufferBytes = cmp.Or(config.BufferBytes, defaultBufferBytes)
	return &Set{ctx: ctx, config: config, matches: Matches{Rows: map[int]*roaring64.Bitmap{}}}
}

// Close drops the scratch files.
func (s *Set) Close() {
	s.keys.close()
	s.probes.close()
}

// Add takes keys. One that is to be replaced twice is an error, here or in Finish. Rows with a null are passed over.
func (s *Set) Add(b *column.Batch, purpose Purpose) error {
	value := []byte{byte(purpose)}
	return eachKey(b, func(_ int, key []byte) error {
		if s.keys != nil {
			return s.keys.add(key, value)
		}
		if err := s.insert(key, value); err != nil || s.table.bytes() < s.config.BufferBytes {
			return err
		}
		return s.spill()
	})
}

func (s *Set) insert(key, value []byte) error {
	if isNew := s.table.insert(key, value); !isNew && Purpose(value[0]) == Replace {
		return errs.New(errs.Constraint, "cannot upsert: more than one row has the key %s", describe(s.config.Fields, key))
	}
	return nil
}

// spill moves the keys from the table to buckets.
func (s *Set) spill() (err error) {
	s.keys, err = newBuckets(s.config.Scratch())
	if err != nil {
		return err
	}
	s.probes, err = newBuckets(s.config.Scratch())
	if err != nil {
		return err
	}
	return eachEntry(s.table.entries, s.keys.add)
}

// Probe looks up the keys of a file's rows, from a position on. It is safe for concurrent use.
func (s *Set) Probe(b *column.Batch, file int, first int64) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	var place []byte
	return eachKey(b, func(row int, key []byte) error {
		position := uint64(first) + uint64(row)
		if s.probes == nil {
			s.match(key, file, position)
			return nil
		}
		place = binary.AppendUvarint(place[:0], uint64(file))
		place = binary.AppendUvarint(place, position)
		return s.probes.add(key, place)
	})
}

func (s *Set) match(key []byte, file int, position uint64) {
	value := s.table.find(key)
	switch {
	case value == nil:
		return
	case Purpose(value[0]) == Replace:
		s.matches.Replaced++
	default:
		s.matches.Deleted++
	}
	rows := s.matches.Rows[file]
	if rows == nil {
		rows = roaring64.New()
		s.matches.Rows[file] = rows
	}
	rows.Add(position)
}

// Finish returns what the probes found.
func (s *Set) Finish() (Matches, error) {
	for bucket := 0; s.keys != nil && bucket < len(s.keys.sizes); bucket++ {
		// Only after gigabytes of keys does one bucket outgrow the table.
		shares := uint64(s.keys.sizes[bucket]/int64(s.config.BufferBytes)) + 1
		for share := range shares {
			if err := s.matchShare(bucket, share, shares); err != nil {
				return Matches{}, err
			}
		}
	}
	s.table = table{}
	return s.matches, nil
}

// matchShare matches the keys of a bucket whose hashes leave one remainder.
func (s *Set) matchShare(bucket int, share, shares uint64) error {
	s.table = table{entries: s.table.entries[:0]}
	err := s.keys.read(s.ctx, bucket, func(key, value []byte) error {
		if shares > 1 && shareOf(key, shares) != share {
			return nil
		}
		return s.insert(key, value)
	})
	if err != nil {
		return err
	}
	return s.probes.read(s.ctx, bucket, func(key, place []byte) error {
		file, n := binary.Uvarint(place)
		position, _ := binary.Uvarint(place[n:])
		s.match(key, int(file), position)
		return nil
	})
}
