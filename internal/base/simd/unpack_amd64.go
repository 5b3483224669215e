//go:build !purego

package simd

// unpackPlan moves eight packed values into their lanes. Each half of the register is loaded
// from the byte where its first value starts.
type unpackPlan struct {
	shuffle [32]byte
	shift   [8]uint32
}

// A value of up to 25 bits lies within four bytes, wherever it starts.
var unpackPlans = func() (plans [26]unpackPlan) {
	for width := range plans {
		for lane := range 8 {
			bit := lane*width - lane/4*(width/2*8)
			plans[width].shift[lane] = uint32(bit % 8)
			for b := range 4 {
				plans[width].shuffle[4*lane+b] = byte(bit/8 + b)
			}
		}
	}
	return plans
}()

// unpack32Groups unpacks whole groups of eight for as long as its loads stay inside src, and returns how many values it did.
func unpack32Groups(dst []uint32, src []byte, width int) int {
	if !hasAVX2 || width >= len(unpackPlans) || len(dst) < 8 || len(src) < 32 {
		return 0
	}
	groups := len(dst) / 8
	if groups*width+32 > len(src) {
		groups = min(groups, (len(src)-32)/width+1)
	}
	unpack32AVX2(&dst[0], &src[0], groups, width, &unpackPlans[width])
	return 8 * groups
}

func highest32Groups(values []uint32) (top uint32, done int) {
	if !hasAVX2 || len(values) < 16 {
		return 0, 0
	}
	return highest32AVX2(&values[0], len(values)/16), len(values) &^ 15
}

//go:noescape
func unpack32AVX2(dst *uint32, src *byte, groups, width int, plan *unpackPlan)

//go:noescape
func highest32AVX2(values *uint32, groups int) uint32
