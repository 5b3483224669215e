//go:build !purego

package simd

import (
	"math/bits"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// A spreadPlan says which 32-bit lane of the source goes to each lane of the result. A negative lane gives zero.
type spreadPlan = [8]int8

// spreadPlans has a plan for each pattern of validity bits that one register covers.
var spreadPlans = func() (plans struct {
	narrow, offsets [256]spreadPlan
	wide            [16]spreadPlan
},
) {
	const zero = -1
	for valid := range 256 {
		for slot := range 8 {
			rank := int8(bits.OnesCount(uint(valid) & (1<<slot - 1)))
			plans.offsets[valid][slot] = rank
			plans.narrow[valid][slot] = rank
			if valid>>slot&1 == 0 {
				plans.narrow[valid][slot] = zero
			}
		}
	}
	for valid := range plans.wide {
		for lane := range 8 {
			// Twice zero, plus at most one, is still negative.
			plans.wide[valid][lane] = 2*plans.narrow[valid][lane/2] + int8(lane%2)
		}
	}
	return plans
}()

//go:noescape
func spread32AVX2(dst, src *byte, last int, valid *byte, groups int, plans *spreadPlan) (done, read int)

//go:noescape
func spread64AVX2(dst, src *byte, last int, valid *byte, groups int, plans *spreadPlan) (done, read int)

// spreadFast fills groups of eight slots, for as long as its loads stay within the capacity of src.
// It returns the slots that it filled, and the values that it used.
func spreadFast(dst, src, valid []byte, width int) (done, used int) {
	switch width {
	case 4:
		return spreadWith(spread32AVX2, &spreadPlans.narrow[0], dst, src, valid, width)
	case 8:
		return spreadWith(spread64AVX2, &spreadPlans.wide[0], dst, src, valid, width)
	}
	return 0, 0
}

func spreadOffsetsFast(dst, src []int32, valid []byte) (done, used int) {
	return spreadWith(spread32AVX2, &spreadPlans.offsets[0], mem.Bytes(dst), mem.Bytes(src), valid, 4)
}

type spreader func(dst, src *byte, last int, valid *byte, groups int, plans *spreadPlan) (done, read int)

func spreadWith(spread spreader, plans *spreadPlan, dst, src, valid []byte, width int) (done, used int) {
	groupBytes := 8 * width
	groups := len(dst) / groupBytes
	if !hasAVX2 || groups == 0 || cap(src) < groupBytes {
		return 0, 0
	}
	done, read := spread(&dst[0], &src[:1][0], cap(src)-groupBytes, &valid[:groups][0], groups, plans)
	return 8 * done, read / width
}
