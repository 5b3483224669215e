package column

import (
	"testing"

	"github.com/stretchr/testify/require"
)

// The lengths lie on both sides of a whole word, since the last rows take another path.
func TestAValueIsFoundInEveryNullSlotAndInNoOther(t *testing.T) {
	for _, n := range []int{1, 63, 64, 65, 130} {
		for filled := range n {
			narrow := make([]uint16, n)
			narrow[filled] = 1
			wide := make([][2]uint64, n)
			wide[filled][filled%2] = 1
			offsets := make([]int32, n+1)
			for row := filled; row < n; row++ {
				offsets[row+1] = 3
			}
			for _, null := range []int{filled, (filled + 1) % n, (filled + wordRows) % n} {
				valid := FullBitmap(n)
				valid.Clear(null)
				want := null == filled
				require.Equal(t, want, anyInNulls(narrow, valid), "%d of %d", filled, n)
				require.Equal(t, want, anyWideInNulls(wide, valid), "%d of %d", filled, n)
				require.Equal(t, want, anySpanInNulls(offsets, valid), "%d of %d", filled, n)
			}
		}
	}
}
