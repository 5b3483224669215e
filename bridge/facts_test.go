package bridge_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/parquetio"
)

func footerKeys(t *testing.T, pattern string) map[string]string {
	paths, err := filepath.Glob(pattern)
	require.NoError(t, err)
	require.Len(t, paths, 1)
	data, err := os.ReadFile(paths[0])
	require.NoError(t, err)
	f, err := parquetio.Open(bytes.NewReader(data), int64(len(data)), parquetio.OpenOptions{})
	require.NoError(t, err)
	return f.Metadata()
}

func TestACallersMetadataStaysWhereItIsTrue(t *testing.T) {
	given := arrow.MetadataFrom(map[string]string{
		"owner":                           "sales",
		"org.apache.spark.legacyDateTime": "",
		"pandas": `{"index_columns": [{"kind": "range", "name": null, "start": 5, "stop": 6, "step": 1}],
			"columns": [{"name": "k", "numpy_type": "string"}, {"name": "v", "numpy_type": "Int64"}]}`,
	})
	schema := arrow.NewSchema(pairSchema.Fields(), &given)
	rec := fromJSON(schema, `[{"k": "a", "v": 1}]`)
	s := onDisk(t)
	s.export(stream(schema, rec), "one.parquet", bridge.Options{})
	s.export(stream(schema, rec), "parts", byKey(bridge.Create))
	one, part := footerKeys(t, s.base+"one.parquet"), footerKeys(t, s.base+"parts/k=a/*.parquet")
	for _, keys := range []map[string]string{one, part} {
		require.Equal(t, "sales", keys["owner"])
		require.NotContains(t, keys, "org.apache.spark.legacyDateTime")
		require.Contains(t, keys["pandas"], `"Int64"`)
	}
	for _, ofTheWhole := range []string{`"range"`, `"k"`} {
		require.Contains(t, one["pandas"], ofTheWhole)
		require.NotContains(t, part["pandas"], ofTheWhole)
	}
}
