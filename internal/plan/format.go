package plan

// Format draws a plan as an indented tree. annotate, which may be nil, adds to an operator's line.
func Format(root Node, annotate func(Node) string) string { return "" }
