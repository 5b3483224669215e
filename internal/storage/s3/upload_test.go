package s3_test

import (
	"bytes"
	"math/rand/v2"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

func TestTheMemoryLimitSetsHowManyPartsAreSentAtOnce(t *testing.T) {
	data := make([]byte, 12_345)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	for limit, want := range map[int64]int32{256e6: 1, 512e6: 2, 1e9: 4} {
		var inFlight atomic.Int32
		enough := make(chan struct{})
		reached := sync.OnceFunc(func() { close(enough) })
		bucket := fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
			if r.URL.Query().Has("partNumber") {
				n := inFlight.Add(1)
				if n > want {
					t.Errorf("under a limit of %d, %d parts are sent at once", limit, n)
				}
				if n == want {
					reached()
				}
				<-enough
				time.Sleep(time.Millisecond) // A part too many gets a chance to arrive.
				inFlight.Add(-1)
			}
			next.ServeHTTP(w, r)
		})
		ctx, ledger := mem.OpenLedger(t.Context(), mem.NewBudget(limit))
		u := bucket.Create(ctx, "big", s3.Always)
		for piece := range slices.Chunk(data, 70) {
			_, err := u.Write(piece)
			require.NoError(t, err)
		}
		require.NoError(t, u.Close())
		ledger.Close()
		got, _, err := bucket.Get(t.Context(), "big")
		require.NoError(t, err)
		require.True(t, bytes.Equal(data, got), "under a limit of %d, the object differs", limit)
	}
}
