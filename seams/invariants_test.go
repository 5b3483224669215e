package seams_test

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
	"github.com/ursusbridge/ursusbridge/seams"
)

func TestAMarkedRecordIsValidatedAgainOnlyUnderInvariants(t *testing.T) {
	schema := arrow.NewSchema([]arrow.Field{{Name: "at", Type: arrow.FixedWidthTypes.Time32s}}, nil)
	b := array.NewRecordBuilder(memory.DefaultAllocator, schema)
	b.Field(0).(*array.Time32Builder).Append(-1)
	bad := b.NewRecordBatch()
	require.Error(t, seams.Validate(bad, 0))
	for _, marked := range []arrow.RecordBatch{arrowbuf.Seal(bad), arrowbuf.MarkValidated(bad)} {
		require.Equal(t, invariants.Enabled, seams.Validate(marked, 0) != nil)
		require.Equal(t, invariants.Enabled, seams.Check(arrowbuf.Slice(marked, 0, 1), 0) != nil)
	}
}
