package column

import (
	"math"
	"testing"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/decimal128"
	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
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

func TestPrecisionEndsAtTheLastNineInEveryLayout(t *testing.T) {
	one := decimal128.FromI64(1)
	for precision := int32(1); precision <= 38; precision++ {
		fields := []Field{{Name: "d", Type: DecimalOf(precision, 0)}}
		top := decimal128.GetMaxValue(precision)
		for x, fits := range map[decimal128.Num]bool{
			top: true, top.Negate(): true, top.Add(one): false, top.Negate().Sub(one): false,
			decimal128.New(math.MinInt64, 0): false, decimal128.New(math.MaxInt64, math.MaxUint64): false,
		} {
			wide := New(fields[0].Type, []seams.Int128{{}, {Hi: x.HighBits(), Lo: x.LowBits()}}, nil)
			for _, v := range []*Vector{wide, wide.Narrowed()} {
				require.Equal(t, fits, v.inRange(), "%d digits, %s", precision, x.BigInt())
				for _, mode := range []StringMode{UTF8, AnyLayout} {
					rec := exportOne(v, mode)
					require.Equal(t, fits, arrowbuf.Sealed(rec), "%d digits, %s", precision, x.BigInt())
					back := testenv.Must(new(Importer).Batch(rec, fields))
					require.Equal(t, wide.Value(1), back.Cols[0].Value(1))
				}
			}
		}
	}
}
