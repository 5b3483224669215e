package iceberg_test

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/bridge/iceberg"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// oneTable is a catalog whose only table, a.b.t, is the first metadata file of a directory. It takes snapshots by
// changing that file. The tests in Python use a real catalog, but cannot reach Catalog.Export.
type oneTable struct {
	mu      sync.Mutex
	file    string
	refusal string // its answer to each commit, if it has one
}

func (c *oneTable) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	c.mu.Lock()
	defer c.mu.Unlock()
	const table = "/v1/store/namespaces/a\x1fb/tables/t"
	w.Header().Set("Content-Type", "application/json")
	switch {
	case r.URL.Path == "/tokens" && r.FormValue("client_id") == "me" && r.FormValue("client_secret") == "secret":
		_, _ = fmt.Fprintf(w, `{"access_token": "for-%s"}`, r.FormValue("scope"))
	case r.Header.Get("Authorization") != "Bearer for-writing":
		w.WriteHeader(http.StatusUnauthorized)
	case r.URL.Path == "/v1/config":
		_, _ = fmt.Fprintf(w, `{"overrides": {"prefix": %q}}`, r.FormValue("warehouse"))
	case r.URL.Path != table:
		w.WriteHeader(http.StatusNotFound)
	case r.Method == http.MethodGet:
		_, _ = fmt.Fprintf(w, `{"metadata-location": %q, "metadata": %s}`, c.file, testenv.Must(os.ReadFile(c.file)))
	case c.refusal != "":
		w.WriteHeader(http.StatusConflict)
		_, _ = fmt.Fprintf(w, `{"error": {"message": %q}}`, c.refusal)
	default:
		added := gjson.GetBytes(testenv.Must(io.ReadAll(r.Body)), `updates.#(action=="add-snapshot").snapshot`)
		if c.setSnapshot(added) != nil {
			w.WriteHeader(http.StatusBadRequest)
		}
	}
}

func (c *oneTable) setSnapshot(snapshot gjson.Result) error {
	var metadata map[string]json.RawMessage
	if err := json.Unmarshal(testenv.Must(os.ReadFile(c.file)), &metadata); err != nil {
		return err
	}
	metadata["snapshots"] = json.RawMessage("[" + snapshot.Raw + "]")
	metadata["current-snapshot-id"] = json.RawMessage(snapshot.Get("snapshot-id").Raw)
	metadata["last-sequence-number"] = json.RawMessage(snapshot.Get("sequence-number").Raw)
	delete(metadata, "refs")
	return os.WriteFile(c.file, testenv.Must(json.Marshal(metadata)), 0o600)
}

// inCatalog makes a table of the pair a1, and serves it.
func inCatalog(t *testing.T, refusal string) (site, iceberg.Catalog) {
	s := onDisk(t)
	s.export("a1", byKey(bridge.Create))
	server := httptest.NewServer(&oneTable{file: s.root + "/metadata/v1.metadata.json", refusal: refusal})
	t.Cleanup(server.Close)
	return s, iceberg.Catalog{Endpoint: server.URL, Warehouse: "store", Token: "for-writing"}
}

func TestExportToACatalog(t *testing.T) {
	s, catalog := inCatalog(t, "")
	result, err := catalog.Export(t.Context(), pairs("b2 c3"), "a.b", "t", bridge.Options{Mode: bridge.Append})
	require.NoError(t, err)
	require.EqualValues(t, 2, result.Rows)
	require.Equal(t, "a1 b2 c3", s.read())

	_, err = catalog.Export(t.Context(), pairs("z9"), "a.b", "t", bridge.Options{})
	require.Equal(t, errs.Exists, errs.KindOf(err), err)

	catalog.Token = ""
	_, err = catalog.Export(t.Context(), pairs("z9"), "a.b", "t", upsert())
	require.Equal(t, errs.Denied, errs.KindOf(err), err)

	catalog.ClientID = "me"
	catalog.ClientSecret = "secret"
	catalog.OAuth2ServerURI = catalog.Endpoint + "/tokens"
	catalog.OAuth2Scope = "writing"
	_, err = catalog.Export(t.Context(), pairs("d2"), "a.b", "t", upsert())
	require.NoError(t, err)
	require.Equal(t, "a1 c3 d2", s.read())
}

func TestARefusalThatIsNoRaceEndsTheJob(t *testing.T) {
	t.Parallel()
	s, catalog := inCatalog(t, "the table is locked")
	before := s.files()
	_, err := catalog.Export(t.Context(), pairs("b2"), "a.b", "t", bridge.Options{Mode: bridge.Append})
	require.ErrorContains(t, err, "no other writer has changed it")
	require.ErrorContains(t, err, "the table is locked")
	require.Equal(t, before, s.files())
}
