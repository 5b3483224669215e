//go:build unix

package storage_test

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3test"
	"github.com/ursusbridge/ursusbridge/internal/storage/stores"
)

const someUUID = "8a14161c-65ad-45fc-b665-ec16dcbf647e"

// markers has the format that each file gives away.
var markers = map[string]string{
	"_delta_log/00000000000000000000.json":               "a Delta",
	"_delta_log/00000000000000000010.checkpoint.parquet": "a Delta",
	".hoodie/hoodie.properties":                          "a Hudi",
	".hoodie/timeline/20231030232758468.commit":          "a Hudi",
	"metadata/v3.metadata.json":                          "an Iceberg",
	"metadata/v3.gz.metadata.json":                       "an Iceberg",
	"metadata/00001-" + someUUID + ".metadata.json.gz":   "an Iceberg",
	"metadata/" + someUUID + "-m0.avro":                  "an Iceberg",
	"schema/schema-0":                                    "a Paimon",
}

func TestTablesAreNotFolders(t *testing.T) {
	for marker, format := range markers {
		onDiskAndS3(t, func(t *testing.T, a stores.Config, base string) {
			for _, name := range []string{"lake/t/" + marker, "lake/t/data/k=1/a.parquet", "lake/t2/b.parquet", "lake/c.csv"} {
				put(t, a, base+name, "data")
			}
			named := "lake/t is " + format + " table"
			const patterns = "t t/ t/data t/data/k=1 t/**/*.parquet t/data/*/a.* */data/*/* t*/** **/*.parquet /"
			for _, pattern := range strings.Fields(patterns) {
				_, err := a.Access().List(t.Context(), base+"lake/"+strings.TrimPrefix(pattern, "/"))
				require.ErrorContains(t, err, named, "%s, with %s", pattern, marker)
				require.ErrorIs(t, err, errors.ErrUnsupported)
			}
			for _, dest := range strings.Fields("t t/ t/x.parquet t/data/ t/data/k=1/a.parquet t/new/deep/er") {
				err := a.Access().CheckOutsideTables(t.Context(), base+"lake/"+dest)
				require.ErrorContains(t, err, named, "%s, with %s", dest, marker)
			}
			require.ErrorContains(t, storage.CheckNoTableFile(base+"lake", "t/"+marker), named)

			// A file is still a file, and the table's neighbours are no part of it.
			require.Equal(t, "lake/t/data/k=1/a.parquet", list(t, a, base, "lake/t/data/k=1/a.parquet"))
			require.Equal(t, "lake/c.csv", list(t, a, base, "lake/**/*.csv"))
			require.Equal(t, "lake/t2/b.parquet", list(t, a, base, "lake/*/b.parquet"))
			require.NoError(t, a.Access().CheckOutsideTables(t.Context(), base+"lake/t2"))
			require.NoError(t, a.Access().CheckOutsideTables(t.Context(), base+"lake/x.parquet"))
		})
	}
}

func TestPlainFoldersAreNotTables(t *testing.T) {
	onDiskAndS3(t, func(t *testing.T, a stores.Config, base string) {
		names := strings.Fields(`metadata/2024-01.metadata.json metadata/metadata.json metadata/old/v1.metadata.json
			metadata/sales.metadata.json my_delta_log/0.json schema/schema-1.json schema/schema-2/a.parquet snapshot/snapshot-1`)
		for _, name := range names {
			put(t, a, base+name, "data")
			require.NoError(t, storage.CheckNoTableFile(base, name))
		}
		require.Equal(t, strings.Join(names, " "), list(t, a, base, ""))
		require.NoError(t, a.Access().CheckOutsideTables(t.Context(), base+"snapshot/x.parquet"))
	})
}

func TestLinksHideNoTable(t *testing.T) {
	a, dir := stores.Config{}, t.TempDir()+"/"
	for _, name := range []string{"t/_delta_log/0.json", "t/k=1/a.parquet", "plain/b.parquet", "disk2/c.parquet"} {
		put(t, a, dir+name, "data")
	}
	links := map[string]string{"in": "t/k=1", "plain/k=1": "../t/k=1", "t/k=2": "../disk2", "file": "t/k=1/a.parquet"}
	for link, target := range links {
		require.NoError(t, os.Symlink(target, dir+link))
	}
	for _, pattern := range []string{"in", "in/*", "i*/*", "plain", "t/k=2"} {
		_, err := a.Access().List(t.Context(), dir+pattern)
		require.ErrorContains(t, err, "t is a Delta table", pattern)
	}
	for _, dest := range []string{"in", "in/new/x.parquet", "in/../x.parquet", "t/k=2/x.parquet", "file"} {
		require.ErrorContains(t, a.Access().CheckOutsideTables(t.Context(), dir+dest), "t is a Delta table", dest)
	}
	require.NoError(t, a.Access().CheckOutsideTables(t.Context(), dir+"t/../x.parquet"))

	t.Chdir(dir + "t/k=1")
	_, err := a.Access().List(t.Context(), "*.parquet")
	require.ErrorContains(t, err, "t is a Delta table")
	require.ErrorContains(t, a.Access().CheckOutsideTables(t.Context(), "x.parquet"), "t is a Delta table")
}

func TestLookingForTablesOnS3(t *testing.T) {
	var requests atomic.Int32
	a := s3test.Fake(t, func(w http.ResponseWriter, r *http.Request, next http.Handler) {
		requests.Add(1)
		if query := r.URL.Query(); query.Has("list-type") && !strings.HasPrefix(query.Get("prefix"), "team/ours/") {
			w.WriteHeader(http.StatusForbidden)
			fmt.Fprint(w, "<Error><Code>AccessDenied</Code></Error>")
			return
		}
		next.ServeHTTP(w, r)
	})
	const base = "s3://lake/team/ours/"
	put(t, a, base+"set/a.parquet", "data")
	requests.Store(0)
	require.NoError(t, a.Access().CheckOutsideTables(t.Context(), base+"set"))
	require.EqualValues(t, 4, requests.Load(), "one for each level")
	require.Equal(t, "set/a.parquet", list(t, a, base, "set"))

	// Here the marker is not on the first page of the root's listing.
	for i := range 1000 {
		put(t, a, fmt.Sprint(base, "wide/k=", i, "/a.parquet"), "data")
	}
	put(t, a, base+"wide/schema/schema-0", "{}")
	require.ErrorContains(t, a.Access().CheckOutsideTables(t.Context(), base+"wide/k=1"), "wide is a Paimon table")
}
