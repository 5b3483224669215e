package optimize

import "github.com/ursusbridge/ursusbridge/internal/engine/plan"

// maxWanted caps a count of rows before an offset is added to it.
const maxWanted = 1 << 61

// pushLimits tells scans and sorts that only their first rows are wanted, which makes a sort a top-k.
// wanted is -1 for all rows.
func pushLimits(node plan.Node, wanted int64) {
	switch n := node.(type) {
	case *plan.Scan:
		n.Limit = wanted
	case *plan.Sort:
		n.Limit = fewer(n.Limit, wanted)
		wanted = -1
	case *plan.Limit:
		wanted = fewer(n.Count, wanted)
		if wanted >= 0 {
			wanted = min(wanted, maxWanted) + n.Offset
		}
	case *plan.Join:
		if n.Kind == plan.Left || n.Kind == plan.Single || n.Kind == plan.Mark { // every left row gives a row
			pushLimits(n.Left, wanted)
			pushLimits(n.Right, -1)
			return
		}
		wanted = -1
	case *plan.Project, *plan.Union:
	default:
		wanted = -1
	}
	for _, in := range node.Inputs() {
		pushLimits(*in, wanted)
	}
}

// fewer returns the tighter of two limits, where -1 is none.
func fewer(a, b int64) int64 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}
