package storage_test

import (
	"regexp"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/storage"
)

func TestASealHoldsOnlyForTheSameSizeAndTime(t *testing.T) {
	job, written := storage.WithFingerprint(storage.NewID(), "columns"), time.Now()
	name := "k=1/" + storage.SealedName(job, 3, 7, storage.Seal(500, written))
	fingerprint := func(name string, size int64, written time.Time) string {
		return storage.Listed{Name: name, Seal: storage.Seal(size, written)}.SealedFingerprint()
	}
	require.Equal(t, storage.Fingerprint("columns"), fingerprint(name, 500, written))
	require.Empty(t, fingerprint(name, 501, written))
	for _, later := range []time.Duration{time.Nanosecond, time.Millisecond, time.Second, time.Hour} {
		require.Empty(t, fingerprint(name, 500, written.Add(later)))
	}
	require.Empty(t, fingerprint(storage.PartName(job, 0, 1, storage.ParquetEnding), 0, time.Time{}))
}

func TestPartNamesAreThoseOfThePattern(t *testing.T) {
	pattern := regexp.MustCompile(`(^|/)part-[0-9a-f]{24}-([0-9]+|state)\.(parquet|arrows?|([ctp]sv|jsonl)(\.gz|\.zst)?)$`)
	for _, end := range []string{"00000.parquet", "7.arrows", "state.parquet", "12.jsonl.zst"} {
		name := "k=1/part-0123456789abcdef01234567-" + end
		for at := range len(name) {
			for _, instead := range []string{"", "0", "00", "F", "g", "-", ".", "/", "é"} {
				for _, other := range []string{name[:at] + instead, name[:at] + instead + name[at+1:]} {
					require.Equal(t, pattern.MatchString(other), storage.IsPartName(other), other)
				}
			}
		}
	}
}
