package driver_test

import (
	"context"
	"path/filepath"
	"testing"

	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

func TestInvalidJSONFromAProgramIsRefused(t *testing.T) {
	const says = `column "j", row 2: "{" is not valid JSON`
	c := open(t, nil)
	rec := annotate(record("j", utf8, `["1", null, "{"]`), "arrow.json", "")
	require.ErrorContains(t, c.db.RegisterFrame("frame", ursustest.NewFrame(rec.Schema(), rec)), says)

	ok(c.db.RegisterStream("stream", rec.Schema(), func(context.Context, driver.Request) (array.RecordReader, error) {
		return streamOf(rec), nil
	}))
	_, err := c.try("CREATE TABLE t AS SELECT j::VARCHAR FROM stream")
	require.ErrorContains(t, err, says)

	dest := filepath.Join(t.TempDir(), "f.parquet")
	_, err = bridge.Export(t.Context(), streamOf(rec), dest, bridge.Options{})
	require.ErrorContains(t, err, says)
	require.NoFileExists(t, dest)
}
