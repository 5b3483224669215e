package bridge_test

import (
	"bytes"
	"context"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
)

// s3Fault is what goes wrong with a request.
type s3Fault string

const (
	serverError  s3Fault = "error"             // not carried out, and answered with 500
	errorIn200   s3Fault = "error in a 200"    // not carried out
	cutAfter200  s3Fault = "cut after the 200" // not carried out; the connection breaks before the body
	cutRequest   s3Fault = "cut request"       // not carried out, and not answered
	lostReply    s3Fault = "lost reply"        // carried out, and not answered
	cutReply     s3Fault = "cut reply"         // carried out; the connection breaks in the body
	slowReply    s3Fault = "slow reply"        // a gateway stops waiting, and the store acts once the job has ended
	refusal      s3Fault = "refusal"           // not carried out, and not worth another attempt
	cancellation s3Fault = "cancellation"      // the user gives up while the store carries it out
)

// span says how long a fault lasts.
type span string

const (
	once     span = "once"
	always   span = "at each attempt"
	fromThen span = "from then on"
	// firstTry strikes every request once, so that one export does the work of one for each request.
	firstTry span = "at each first attempt"
)

// faultyStore injects one fault into the requests of one export.
type faultyStore struct {
	mu sync.Mutex
	s3Scenario
	store   s3test.Store
	cancel  func()          // nil while no export is under test
	left    int             // requests to let through first
	hit     string          // the request that met the fault
	retried map[string]bool // whether a request of this name failed last time
	delayed []*http.Request
}

func (f *faultyStore) serve(w http.ResponseWriter, r *http.Request, _ http.Handler) {
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return
	}
	r = r.Clone(context.Background()) // a delayed request outlives its connection
	r.Body = io.NopCloser(bytes.NewReader(body))
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.strikes(r.Method + " " + r.URL.String()) {
		f.inject(w, r)
		return
	}
	f.store.ServeHTTP(w, r)
}

func (f *faultyStore) strikes(request string) bool {
	f.left--
	switch {
	case f.cancel == nil || f.left >= 0:
		return false
	case f.span == firstTry:
		f.hit = request
		f.retried[request] = !f.retried[request]
		return f.retried[request]
	case f.hit == "":
		f.hit = request
		return true
	}
	return f.span == fromThen || f.span == always && request == f.hit
}

func (f *faultyStore) inject(w http.ResponseWriter, r *http.Request) {
	switch f.fault {
	case serverError:
		s3test.Fail(w, http.StatusInternalServerError, "InternalError")
	case errorIn200:
		s3test.Fail(w, http.StatusOK, "InternalError")
	case cutAfter200:
		_, _ = io.WriteString(w, xml.Header)
		w.(http.Flusher).Flush()
		s3test.Cut(w)
	case cutRequest:
		s3test.Cut(w)
	case lostReply:
		s3test.Record(f.store, r)
		s3test.Cut(w)
	case cutReply:
		reply := s3test.Record(f.store, r)
		sendHeader(w, reply)
		_, _ = w.Write(reply.Body.Bytes()[:reply.Body.Len()/2])
		w.(http.Flusher).Flush()
		s3test.Cut(w)
	case slowReply:
		f.delayed = append(f.delayed, r)
		w.WriteHeader(http.StatusGatewayTimeout)
	case refusal:
		s3test.Fail(w, http.StatusBadRequest, "InvalidRequest")
	case cancellation:
		f.cancel()
		reply := s3test.Record(f.store, r)
		sendHeader(w, reply)
		_, _ = w.Write(reply.Body.Bytes()) // the client may have left
	}
}

func sendHeader(w http.ResponseWriter, reply *httptest.ResponseRecorder) {
	maps.Copy(w.Header(), reply.Header())
	w.WriteHeader(reply.Code)
}

// export runs a change on a store that holds objects, with the fault at request n. It returns that request.
func (f *faultyStore) export(s site, c change, objects map[string][]byte, n int) (hit string, err error) {
	store := s3test.NewStore(s)
	for key, data := range objects {
		store.Do(http.MethodPut, "/lake/"+key, data)
	}
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	f.mu.Lock()
	f.store = store
	f.cancel = cancel
	f.left = n
	f.hit = ""
	f.retried = map[string]bool{}
	f.mu.Unlock()

	_, err = bridge.Export(ctx, pairs("b3 c4"), s.base+c.dest, s.options(c.opts))

	f.mu.Lock()
	defer f.mu.Unlock()
	f.cancel = nil
	for _, r := range f.delayed {
		s3test.Record(store, r)
	}
	f.delayed = nil
	return f.hit, err
}

// objects returns all that the store holds.
func (f *faultyStore) objects(t *testing.T) map[string][]byte {
	f.mu.Lock()
	defer f.mu.Unlock()
	var listing struct{ Contents []struct{ Key string } }
	require.NoError(t, xml.Unmarshal(f.store.Do(http.MethodGet, "/lake", nil).Body.Bytes(), &listing))
	objects := map[string][]byte{}
	for _, object := range listing.Contents {
		objects[object.Key] = f.store.Do(http.MethodGet, "/lake/"+object.Key, nil).Body.Bytes()
	}
	return objects
}

var (
	jobIDs = regexp.MustCompile(`[0-9a-f]{24}`)
	beats  = regexp.MustCompile(`"beat":\d+`)
)

// state describes what an export left and reported, apart from the names that it made up.
func (f *faultyStore) state(t *testing.T, old map[string][]byte, err error) string {
	var lines []string
	for key, data := range f.objects(t) {
		if strings.HasSuffix(key, storage.JournalName) {
			data = jobIDs.ReplaceAll(beats.ReplaceAll(data, nil), nil)
		}
		if _, isOld := old[key]; !isOld {
			key = jobIDs.ReplaceAllString(key, "new")
		}
		lines = append(lines, key+" "+string(data))
	}
	slices.Sort(lines)
	warns := strings.Contains(fmt.Sprint(err), "other programs")
	return fmt.Sprint(lines, err == nil, errors.Is(err, bridge.ErrPublished), errors.Is(err, bridge.ErrUncertain), warns)
}

type s3Scenario struct {
	fault s3Fault
	span  span
}

func s3Scenarios() []s3Scenario {
	scenarios := []s3Scenario{{cancellation, once}}
	for _, fault := range []s3Fault{serverError, errorIn200, cutAfter200, cutRequest, lostReply, cutReply, slowReply} {
		scenarios = append(scenarios, s3Scenario{fault, firstTry})
	}
	if testing.Short() {
		return scenarios
	}
	for _, fault := range []s3Fault{serverError, errorIn200, cutRequest, lostReply, slowReply} {
		scenarios = append(scenarios, s3Scenario{fault, always})
	}
	return append(scenarios, s3Scenario{refusal, once}, s3Scenario{refusal, fromThen}, s3Scenario{lostReply, fromThen})
}

// checkError says which errors a scenario may end in.
func (sc s3Scenario) checkError(t *testing.T, err error, when string) {
	if sc.span == firstTry {
		require.NoError(t, err, when)
	}
	cannotKnow := sc.fault == slowReply || sc == s3Scenario{lostReply, fromThen}
	if !cannotKnow {
		require.NotErrorIs(t, err, bridge.ErrUncertain, when)
	}
}

func TestFaultAtEveryS3Request(t *testing.T) {
	verified := bridge.Options{Mode: bridge.Overwrite, Verify: true}
	for _, c := range []change{
		{"new file", "f.parquet", bridge.Options{}, "absent", "b3 c4", true},
		{"overwrite file", "f.parquet", overwrite, "a1 b2", "b3 c4", true},
		{"new verified file", "f.parquet", bridge.Options{Verify: true}, "absent", "b3 c4", true},
		{"new file in parts", "f.parquet", bridge.Options{}, "absent", "b3 c4", true},
		{"overwrite verified file in parts", "f.parquet", verified, "a1 b2", "b3 c4", true},
		{"new dataset", "d", byKey(bridge.Create), "absent", "b3 c4", false},
		{"overwrite", "d", byKey(bridge.Overwrite), "a1 b2", "b3 c4", false},
		{"append", "d", byKey(bridge.Append), "a1 b2", "a1 b2 b3 c4", false},
		{"replace partitions", "d", byKey(bridge.ReplacePartitions), "a1 b2", "a1 b3 c4", false},
		{"upsert", "d", upsertBy("v", byKey(bridge.Create)), "a1 a3", "a1 b3 c4", false},
	} {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			testS3Faults(t, c)
		})
	}
}

// exportWithEveryFault makes a change with each kind of fault at each of its requests, always from the objects in old.
func (f *faultyStore) exportWithEveryFault(
	t *testing.T, s site, c change, old map[string][]byte, check func(sc s3Scenario, hit string, err error, when string),
) {
	for _, sc := range s3Scenarios() {
		f.mu.Lock()
		f.s3Scenario = sc
		f.mu.Unlock()
		for n := 0; n == 0 || sc.span != firstTry; n++ {
			hit, err := f.export(s, c, old, n)
			when := fmt.Sprintf("%s %s, at %s: %v", sc.fault, sc.span, hit, err)
			if hit == "" {
				require.NoError(t, err, when)
				require.Greater(t, n, 3, when)
				break
			}
			sc.checkError(t, err, when)
			check(sc, hit, err, when)
		}
	}
}

func testS3Faults(t *testing.T, c change) {
	f := &faultyStore{store: s3test.NewStore(t)}
	s := site{t, s3test.Fake(t, f.serve), "s3://lake/"}
	s.config.S3.Lease = time.Hour // no heartbeat disturbs the count
	next := s
	next.config.S3.Lease = 30 * time.Millisecond
	c.prepare(s)
	old := f.objects(t)
	inParts := strings.HasSuffix(c.name, "in parts")
	if inParts {
		const partBytes = 300 // less than a file of two rows
		s.config.S3.PartBytes = partBytes
		s.config.S3.CopyBytes = partBytes
	}
	checked := map[string]bool{} // most faults end alike, and reading costs more than exporting
	hitSecondPart := false
	f.exportWithEveryFault(t, s, c, old, func(sc s3Scenario, hit string, err error, when string) {
		hitSecondPart = hitSecondPart || strings.Contains(hit, "partNumber=2")
		if sc.fault == cancellation {
			s.requireTidy()
		}
		state := f.state(t, old, err)
		if checked[state] {
			return
		}
		checked[state] = true
		c.check(next, err, false, when)
		if c.dest == "d" {
			s.requireTidy()
		}
	})
	if !testing.Short() { // parts race, and a short run may miss the second
		require.Equal(t, inParts, hitSecondPart)
	}
}
