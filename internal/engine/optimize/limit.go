package optimize

import "github.com/ursusbridge/ursusbridge/internal/engine/plan"

// pushLimits tells scans and sorts that only their first rows are wanted, which makes a sort a top-k.
// wanted is -1 for all rows.
func pushLimits(node plan.Node, wanted int64) {
	switch n := node.(type) {
	case *plan.Scan:
		n.Limit = wanted
	case *plan.Sort:
		n.Limit, wanted = fewer(n.Limit, wanted), -1
	case *plan.Limit:
		if wanted = fewer(n.Count, wanted); wanted >= 0 {
			wanted = min(wanted, 1<<61) + n.Offset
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

func fewer(a, b int64) int64 {
	if a < 0 || b < 0 {
		return max(a, b)
	}
	return min(a, b)
}
