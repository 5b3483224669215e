package bridge_test

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

// stallingStore stops answering at one request of an export, and has the user cancel there. It never recovers, since a
// request that the export has given up may reach it at any later time.
type stallingStore struct {
	mu      sync.Mutex
	store   s3test.Store
	cancel  func()
	left    int    // requests to answer first
	acts    bool   // the request that meets the stall is carried out
	stalled string // that request
}

func (s *stallingStore) serve(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	if !s.answers(w, r) {
		_, _ = io.Copy(io.Discard, r.Body) // Only then does the server notice that the client has left.
		<-r.Context().Done()
	}
}

func (s *stallingStore) answers(w http.ResponseWriter, r *http.Request) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.left--
	if s.left >= 0 {
		s.store.ServeHTTP(w, r)
		return true
	}
	if s.stalled == "" {
		s.stalled = r.Method + " " + r.URL.String()
		if s.acts {
			s3test.Record(s.store, r)
		}
		s.cancel()
	}
	return false
}

func (s *stallingStore) stalledRequest() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.stalled
}

// The store gets an hour to answer, so only the cancellation can end these exports.
func TestCancelWhileS3StallsAtEveryRequest(t *testing.T) {
	verified := bridge.Options{Mode: bridge.Overwrite, Verify: true}
	for _, c := range []change{
		{"file", "f.parquet", overwrite, "a1 b2", "b3 c4", true},
		{"verified file in parts", "f.parquet", verified, "a1 b2", "b3 c4", true},
		{"dataset", "d", byKey(bridge.Overwrite), "a1 b2", "b3 c4", false},
	} {
		for _, acts := range []bool{false, true} {
			t.Run(fmt.Sprint(c.name, ", acts ", acts), func(t *testing.T) {
				t.Parallel()
				testS3Stalls(t, c, acts)
			})
		}
	}
}

// exportUntilStall makes a change to a store that stalls at request n. It returns that request.
func exportUntilStall(t *testing.T, store s3test.Store, c change, n int, acts bool) (stalled string, err error) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stalling := &stallingStore{store: store, cancel: cancel, left: n, acts: acts}
	hurried := onS3(t, stalling.serve)
	hurried.config.S3.Grace = 0
	hurried.config.S3.Stall = time.Hour
	hurried.config.S3.Lease = time.Hour // no heartbeat disturbs the count
	if c.opts.Verify {
		const partBytes = 400 // less than a file of two rows
		hurried.config.S3.PartBytes = partBytes
	}
	_, err = bridge.Export(ctx, pairs("b3 c4"), hurried.base+c.dest, hurried.options(c.opts))
	return stalling.stalledRequest(), err
}

func testS3Stalls(t *testing.T, c change, acts bool) {
	var current atomic.Pointer[s3test.Store]
	healthy := onS3(t, func(w http.ResponseWriter, r *http.Request, _ http.Handler) { current.Load().ServeHTTP(w, r) })
	healthy.config.S3.Lease = 30 * time.Millisecond // for the lock that a stalled store keeps
	wasUncertain := false
	for n := 0; ; n++ {
		store := s3test.NewStore(t)
		current.Store(&store)
		c.prepare(healthy)
		stalled, err := exportUntilStall(t, store, c, n, acts)
		if stalled == "" {
			require.NoError(t, err)
			require.True(t, wasUncertain, "one of the requests publishes")
			return
		}
		when := fmt.Sprintf("at %s: %v", stalled, err)
		isUncertain := errors.Is(err, bridge.ErrUncertain)
		wasUncertain = wasUncertain || isUncertain
		if err != nil && !isUncertain && !errors.Is(err, bridge.ErrPublished) {
			require.ErrorIs(t, err, context.Canceled, when)
		}
		c.check(healthy, err, false, when)
	}
}
