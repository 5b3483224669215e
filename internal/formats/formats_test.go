package formats_test

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/formats"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

// The table has two halves, and a format that is readable in only one would fail when a query meets it.
func TestEveryTableFunctionHasItsReader(t *testing.T) {
	for _, function := range filetype.Functions() {
		require.NotNil(t, formats.ByFunction(function).NewReader, function)
	}
	for _, format := range formats.Table {
		require.Equal(t, format.Type.Readable(), format.NewReader != nil, format.Type)
	}
}
