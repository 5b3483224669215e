package bridge_test

import (
	"bytes"
	"context"
	"encoding/csv"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/ipc"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/testing/arrowtest"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestEveryTypeGoesIntoEveryFormat(t *testing.T) {
	const rows = 3 * 20
	for seed := range uint64(150) {
		g := arrowtest.New(seed)
		schema := g.Schema()
		recs := []arrow.RecordBatch{g.Record(schema, rows/3), g.Record(schema, rows/3), g.Record(schema, rows/3)}
		export := func(name string) ([]byte, error) {
			dest := filepath.Join(t.TempDir(), name)
			if _, err := bridge.Export(t.Context(), stream(schema, recs...), dest, bridge.Options{Verify: true}); err != nil {
				return nil, err
			}
			return os.ReadFile(dest)
		}
		data, err := export("a.arrows")
		require.NoError(t, err, "seed %d", seed)
		streamed := testenv.Must(arrowtest.Drain(testenv.Must(ipc.NewReader(bytes.NewReader(data)))))
		arrowtest.SameRows(t, schema.String(), arrowtest.Rows(streamed...), arrowtest.Rows(recs...))

		data, err = export("a.arrow")
		require.NoError(t, err, "seed %d", seed)
		file := testenv.Must(ipc.NewFileReader(bytes.NewReader(data)))
		var stored []arrow.RecordBatch
		for i := range file.NumRecords() {
			stored = append(stored, testenv.Must(file.RecordBatchAt(i)))
		}
		arrowtest.SameRows(t, schema.String(), arrowtest.Rows(stored...), arrowtest.Rows(recs...))

		data, err = export("a.jsonl")
		require.NoError(t, err, "seed %d", seed)
		require.Equal(t, rows, bytes.Count(data, []byte("\n")))
		for line := range bytes.Lines(data) {
			require.True(t, json.Valid(line), "seed %d: %s", seed, line)
		}

		data, err = export("a.csv")
		require.NoError(t, err, "seed %d", seed)
		lines, err := csv.NewReader(bytes.NewReader(data)).ReadAll()
		require.NoError(t, err, "seed %d", seed)
		if schema.NumFields() > 1 { // encoding/csv passes over the empty line of a null
			require.Len(t, lines, rows+1)
		}
	}
}

func TestOtherFormatsAreStagedAndPublished(t *testing.T) {
	everywhere(t, func(s site) {
		opts := s.options(byKey(bridge.Create))
		opts.Format = bridge.FormatCSV
		dest := s.base + "d"
		job := testenv.Must(bridge.Begin(t.Context(), dest, opts))
		defer job.Abort()
		other := opts
		other.Compression = "gzip"
		_, _, err := bridge.Stage(t.Context(), pairs("a1"), dest, job.Ticket(), other)
		require.ErrorContains(t, err, "the job writes .csv files")
		receipt, _, err := bridge.Stage(t.Context(), pairs("a1 b2"), dest, job.Ticket(), opts)
		require.NoError(t, err)
		result, err := job.Publish(t.Context(), []string{receipt})
		require.NoError(t, err)
		require.Equal(t, 2, result.Files)
		require.Equal(t, 2, strings.Count(strings.Join(s.names(), " "), ".csv"))
		_, err = bridge.Export(t.Context(), pairs("a1"), dest, opts)
		require.ErrorIs(t, err, fs.ErrExist)
	})
}

func TestACancelledExportLeavesNoFileInAnyFormat(t *testing.T) {
	for _, name := range strings.Fields("a.csv a.jsonl.zst a.arrow d.csv/") {
		dir := t.TempDir()
		ctx, cancel := context.WithCancel(t.Context())
		_, err := bridge.Export(ctx, pairs("a1 b2"), dir+"/"+name, bridge.Options{Progress: func(bridge.Result) { cancel() }})
		require.ErrorIs(t, err, context.Canceled)
		require.Empty(t, testenv.Must(os.ReadDir(dir)))
	}
}

func TestNamesAndOptionsThatAreRefused(t *testing.T) {
	for _, dest := range strings.Fields("a a.parquet a.parquet.gz a.parquet.snappy a.pq a.xlsx/b v1.2 a.CSV.gz a.json") {
		require.NoError(t, bridge.Options{}.Check(dest), dest)
	}
	for _, c := range []struct {
		dest, want string
		opts       bridge.Options
	}{
		{"a.xlsx", "Excel", bridge.Options{}},
		{"a.orc", "ORC", bridge.Options{Format: bridge.FormatCSV}},
		{"a.csv.bz2", ".bz2", bridge.Options{}},
		{"a.gz", "no format", bridge.Options{}},
		{"a.parquet", "another format", bridge.Options{Format: bridge.FormatCSV}},
		{"a.csv.gz", "not zstd", bridge.Options{Compression: "zstd"}},
		{"a.csv", "snappy", bridge.Options{Compression: "snappy"}},
		{"a.csv", "no level", bridge.Options{CompressionLevel: 3}},
		{"a.arrow.gz", "inside", bridge.Options{}},
		{"a.csv", "upsert", bridge.Options{UpsertBy: []string{"k"}}},
		{"a.jsonl", "delimiter", bridge.Options{CSV: bridge.CSVOptions{Delimiter: ";"}}},
		{"a.parquet", "spreadsheet", bridge.Options{CSV: bridge.CSVOptions{ForSpreadsheet: true}}},
		{"a.csv", "one ASCII character", bridge.Options{CSV: bridge.CSVOptions{Delimiter: "||"}}},
		{"a.csv", "null text", bridge.Options{CSV: bridge.CSVOptions{Null: "a,b"}}},
		{"https://u:p@host.invalid/a.csv?sig=1", "to https://host.invalid/a.csv: ", bridge.Options{}},
	} {
		require.ErrorContains(t, c.opts.Check(c.dest), c.want, c.dest)
	}
}
