package bridge_test

import (
	"fmt"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
)

func TestCompatNamesTheRowThatWouldLose(t *testing.T) {
	nanos := arrow.FixedWidthTypes.Duration_ns
	for _, c := range []struct {
		kind       arrow.DataType
		good, lost string
	}{
		{nanos, `1000`, `1001`},
		{&arrow.TimestampType{Unit: arrow.Nanosecond}, `-1000`, `-1`},
		{arrow.FixedWidthTypes.Timestamp_s, `9223372036854`, `9223372036855`},
		{arrow.ListOf(nanos), `[0, null, 1000]`, `[0, 1]`},
		{arrow.FixedSizeListOf(2, nanos), `[0, 1000]`, `[0, 1]`},
		{arrow.StructOf(arrow.Field{Name: "l", Type: arrow.ListOf(nanos), Nullable: true}), `{"l": []}`, `{"l": [1]}`},
		{arrow.MapOf(nanos, nanos), `[{"key": 0, "value": 0}]`, `[{"key": 1, "value": 0}]`},
	} {
		s := onDisk(t)
		schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: c.kind, Nullable: true}}, nil)
		rows := func(last string) arrow.RecordBatch {
			return fromJSON(schema, fmt.Sprintf(`[{"a": %s}, {"a": null}, {"a": %s}]`, c.good, last))
		}
		opts := bridge.Options{Compat: bridge.CompatSpark, Verify: true}
		err := s.try(stream(schema, rows(c.good), rows(c.lost)), "f.parquet", opts)
		require.ErrorContains(t, err, `column "a", row 5: `, c.kind)
		s.export(stream(schema, rows(c.good), rows(c.lost).NewSlice(0, 2)), "f.parquet", opts)
	}
}

func TestCompatPassesOverWhatLiesBeneathANull(t *testing.T) {
	inner := arrow.NewSchema([]arrow.Field{{Name: "d", Type: arrow.FixedWidthTypes.Duration_ns, Nullable: true}}, nil)
	durations := fromJSON(inner, `[{"d": 1}, {"d": 1000}]`).Column(0).Data()
	kind := arrow.StructOf(inner.Fields()...)
	onlySecond := []*memory.Buffer{memory.NewBufferBytes([]byte{0b10})}
	structs := array.MakeFromData(array.NewData(kind, 2, onlySecond, []arrow.ArrayData{durations}, 1, 0))
	schema := arrow.NewSchema([]arrow.Field{{Name: "a", Type: kind, Nullable: true}}, nil)
	rec := array.NewRecordBatch(schema, []arrow.Array{structs}, 2)
	onDisk(t).export(stream(schema, rec), "f.parquet", bridge.Options{Compat: bridge.CompatSpark, Verify: true})
}

func TestAnUnknownCompatIsRefused(t *testing.T) {
	require.ErrorContains(t, onDisk(t).try(pairs("a1"), "f.parquet", bridge.Options{Compat: "hive"}), `mode "hive"`)
}

func TestFilesForSparkHaveNoCompactEncodings(t *testing.T) {
	opts := bridge.Options{Compat: bridge.CompatSpark}
	opts.Parquet.Encodings = "compact"
	require.ErrorContains(t, onDisk(t).try(pairs("a1"), "f.parquet", opts), "compact encodings")
}
