//go:build !purego

package simd

const (
	// maxFastWidth is the greatest width at which a value lies within four bytes, wherever it starts.
	maxFastWidth = 25
	// unpackReach bounds how far unpack32AVX2 reads from the start of a group.
	unpackReach = 32
	// highestBlock is how many values highest32AVX2 reads at a time.
	highestBlock = 16
)

// unpackPlan moves eight packed values into the eight 32-bit lanes of a register. A shuffle cannot cross the middle of
// the register, so each half is loaded from the byte where its first value starts.
type unpackPlan struct {
	shuffle [32]byte  // for each lane, the four bytes of its half that hold its value
	shift   [8]uint32 // for each lane, the bit of those bytes where the value starts
}

// unpackPlans has a plan for each width.
var unpackPlans = func() (plans [maxFastWidth + 1]unpackPlan) {
	for width := range plans {
		for lane := range groupValues {
			half := lane / 4
			halfStart := half * (width / 2) // in bytes
			bit := lane*width - 8*halfStart
			plans[width].shift[lane] = uint32(bit % 8)
			for b := range 4 {
				plans[width].shuffle[4*lane+b] = byte(bit/8 + b)
			}
		}
	}
	return plans
}()

// unpack32Fast unpacks whole groups for as long as its loads stay inside src. It returns how many values it did.
func unpack32Fast(dst []uint32, src []byte, width int) int {
	if !hasAVX2 || width >= len(unpackPlans) || len(dst) < groupValues || len(src) < unpackReach {
		return 0
	}
	groups := len(dst) / groupValues
	if groups*width+unpackReach > len(src) {
		groups = min(groups, (len(src)-unpackReach)/width+1)
	}
	unpack32AVX2(&dst[0], &src[0], groups, width, &unpackPlans[width])
	return groupValues * groups
}

// highest32Fast returns the greatest value in the whole blocks, and how many values those hold.
func highest32Fast(values []uint32) (top uint32, done int) {
	if !hasAVX2 || len(values) < highestBlock {
		return 0, 0
	}
	return highest32AVX2(&values[0], len(values)/highestBlock), len(values) &^ (highestBlock - 1)
}

//go:noescape
func unpack32AVX2(dst *uint32, src *byte, groups, width int, plan *unpackPlan)

//go:noescape
func highest32AVX2(values *uint32, groups int) uint32
