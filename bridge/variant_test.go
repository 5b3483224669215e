package bridge_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

// A single file takes foreign records as they are, so nothing else would look inside their variants.
func TestADamagedVariantIsNotExported(t *testing.T) {
	storage := arrow.StructOf(
		arrow.Field{Name: "metadata", Type: arrow.BinaryTypes.Binary},
		arrow.Field{Name: "value", Type: arrow.BinaryTypes.Binary})
	annotation := arrow.MetadataFrom(map[string]string{"ARROW:extension:name": "arrow.parquet.variant"})
	schema := arrow.NewSchema([]arrow.Field{{Name: "v", Type: storage, Nullable: true, Metadata: annotation}}, nil)
	// In base64: no keys and the int8 7, a null, and no keys and an int8 that lacks its byte.
	const rows = `[{"v": {"metadata": "AQAA", "value": "DAc="}}, {"v": null},
		{"v": {"metadata": "AQAA", "value": "DA=="}}]`
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	require.NoError(t, err)
	dest := filepath.Join(t.TempDir(), "v.parquet")
	export := func(rec arrow.RecordBatch) error {
		src := testenv.Must(array.NewRecordReader(schema, []arrow.RecordBatch{rec}))
		_, err := bridge.Export(t.Context(), src, dest, bridge.Options{})
		return err
	}

	err = export(rec)
	require.ErrorIs(t, err, bridge.ErrData)
	require.ErrorContains(t, err, `column "v", row 2`)
	require.NoFileExists(t, dest)
	require.NoError(t, export(rec.NewSlice(0, 2)))
}
