// Package optimize rewrites a plan into a cheaper one with the same result.
package optimize

import "github.com/ursusbridge/ursusbridge/internal/plan"

// Plan optimises a plan, which it may change in place. It keeps the root's columns and their order.
func Plan(root plan.Node) (plan.Node, error) { return root, nil }
