package mirror

import (
	"context"
	"fmt"
	"math/big"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/internal/column"
)

const (
	// A bucket has about 2^bucketBits rows. Integer keys that follow one another share it, so that deleting a run of
	// them touches few buckets.
	bucketBits = 6
	maxBuckets = 1 << 18

	hashMask = 1<<31 - 1
	// columnFactor keeps the keys (1, 2) and (2, 1) apart.
	columnFactor = 1021
)

// buckets divides keys by a hash that the server and we both compute.
type buckets struct {
	count int64
	// sql gives a row's bucket, and hashes give what each column of the key adds to it. A column may have no hash.
	sql    string
	hashes []columnHash
}

// columnHash hashes each value of one of the mirror's columns.
type columnHash func(*column.Vector) []int64

// newBuckets returns nil if no column of the key has a hash.
func (s *deleteSearch) newBuckets(ctx context.Context) (*buckets, error) {
	sameHash, err := s.hashesBytesAsWeDo(ctx)
	if err != nil {
		return nil, err
	}
	b := &buckets{count: primeFrom(min(s.mirrorRows>>bucketBits, maxBuckets)), sql: "0"}
	hasHash := false
	for i, expression := range s.keyExpressions() {
		var sql string
		var hash columnHash
		t := s.table.fields[s.table.key[i]].Type
		switch {
		case t.IsInteger() && len(s.table.key) == 1:
			sql, hash = shiftedInteger(expression, bucketBits)
		case t.IsInteger():
			sql, hash = shiftedInteger(expression, 0)
		case t.IsUUID() && sameHash:
			sql, hash = "pg_catalog.uuid_hash("+expression+")", hashUUIDs
		case t.Kind == column.String && sameHash:
			// concat gives the text that the mirror has, also for char(n), numeric or inet.
			sql, hash = "pg_catalog.hashtext(pg_catalog.concat("+expression+`) COLLATE "C")`, hashTexts
		}
		b.hashes = append(b.hashes, hash)
		if hash != nil {
			b.sql = fmt.Sprintf("(%s * %d + (%s::int8 & %d)) %% %d", b.sql, columnFactor, sql, hashMask, b.count)
			hasHash = true
		}
	}
	if !hasHash {
		return nil, nil
	}
	return b, nil
}

// hashesBytesAsWeDo is false of a server with another encoding or byte order.
func (s *deleteSearch) hashesBytesAsWeDo(ctx context.Context) (bool, error) {
	const sample = "more than twelve bytes"
	row, err := fetchRow(ctx, s.session, `SELECT pg_catalog.hashtext($1::text COLLATE "C")`, sample)
	if err != nil {
		return false, err
	}
	return s.server.isUTF8 && row[0] == fmt.Sprint(int32(hashBytes([]byte(sample)))), nil
}

// primeFrom returns the first prime from n on. Keys that come in steps would fill only some of any other number of
// buckets.
func primeFrom(n int64) int64 {
	for !big.NewInt(n).ProbablyPrime(0) {
		n++
	}
	return n
}

// of returns the bucket of each key.
func (b *buckets) of(keys *column.Batch) []int64 {
	numbers := make([]int64, keys.Len)
	for i, hash := range b.hashes {
		if hash == nil {
			continue
		}
		for row, h := range hash(keys.Cols[i]) {
			numbers[row] = (numbers[row]*columnFactor + h&hashMask) % b.count
		}
	}
	return numbers
}

// region returns the keys in the buckets that pass a test.
func (b *buckets) region(test func(bucket int64) bool) *region {
	const byteBits = 8
	chosen := make([]byte, b.count/byteBits+1)
	for bucket := range b.count {
		if test(bucket) {
			chosen[bucket/byteBits] |= 1 << (bucket % byteBits)
		}
	}
	return &region{
		condition: fmt.Sprintf(`pg_catalog.get_bit('\x%x'::bytea, (%s)::int4) = 1`, chosen, b.sql),
		rowsOf:    func(keys *column.Batch) column.Bitmap { return marked(b.of(keys), test) },
	}
}

func shiftedInteger(expression string, bits int) (string, columnHash) {
	return fmt.Sprintf("(%s::int8 >> %d)", expression, bits), func(v *column.Vector) []int64 {
		hashes := make([]int64, v.Len)
		for row, value := range integersOf(v) {
			hashes[row] = value >> bits
		}
		return hashes
	}
}

func hashTexts(v *column.Vector) []int64 {
	return hashEach(v, func(text []byte) []byte { return text })
}

func hashUUIDs(v *column.Vector) []int64 {
	return hashEach(v, func(value []byte) []byte {
		if len(value) == column.UUIDBytes {
			return value
		}
		// A Delta table stores UUIDs as text. Text that is no UUID may go to any bucket, as the source has no such key.
		parsed, _ := uuid.ParseBytes(value)
		return parsed[:]
	})
}

func hashEach(v *column.Vector, bytesOf func(stored []byte) []byte) []int64 {
	v = v.Plain()
	hashes := make([]int64, v.Len)
	for row := range hashes {
		hashes[row] = int64(hashBytes(bytesOf(v.Bytes(row))))
	}
	return hashes
}
