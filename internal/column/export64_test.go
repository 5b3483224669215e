package column

import (
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/seams"
)

func TestNarrowDecimalsAreRefusedAlikeInAnyLayout(t *testing.T) {
	fields := []Field{{Name: "d", Type: DecimalOf(4, 2)}}
	for value, fits := range map[int64]bool{9999: true, -9999: true, 10000: false, -10000: false, -1 << 63: false} {
		b := &Batch{Cols: []*Vector{New(fields[0].Type, []int64{0, value}, nil)}, Len: 2}
		wide, err := NewExporter(fields, UTF8).Records(b)
		require.NoError(t, err)
		narrow, err := NewExporter(fields, AnyLayout).Records(b)
		require.NoError(t, err)
		require.Equal(t, fits, narrow[0].Column(0).DataType().ID() == arrow.DECIMAL64)
		require.Equal(t, fits, arrowbuf.Sealed(narrow[0]))
		require.Equal(t, seams.Check(wide[0], 0), seams.Check(narrow[0], 0))
	}
}
