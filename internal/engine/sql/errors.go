package sql

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/compute/function"
)

// nodeName spells the type of a node as SQL would: MergeIntoStatement is MERGE INTO.
func nodeName(n ast.Node, suffix string) string {
	var out strings.Builder
	for i, r := range strings.TrimSuffix(strings.TrimPrefix(fmt.Sprintf("%T", n), "*ast."), suffix) {
		if i > 0 && unicode.IsUpper(r) {
			out.WriteByte(' ')
		}
		out.WriteRune(unicode.ToUpper(r))
	}
	return out.String()
}

// position returns where a node stands in the text, or -1. A node that the parser made up has no position, and takes
// that of its first child.
func position(n ast.Node) int {
	for n != nil {
		if n.Pos() >= 0 {
			return n.Pos()
		}
		kids := n.Children()
		if len(kids) == 0 {
			break
		}
		n = kids[0]
	}
	return -1
}

// fail ends the binding with an error that points at a node, which may be nil.
func fail(at ast.Node, kind errs.Kind, format string, args ...any) {
	panic(errs.At(position(at), kind, format, args...))
}

// check fails with err, if there is one, and points it at a node.
func check(at ast.Node, err error) {
	if err != nil {
		fail(at, errs.KindOf(err), "%w", err)
	}
}

func unsupported(at ast.Node, what string) error {
	return errs.At(position(at), errs.Unsupported, "%s is not supported", what)
}

// refuseIf fails if the statement uses something that is not implemented.
func refuseIf(used bool, at ast.Node, what string) {
	if used {
		panic(unsupported(at, what))
	}
}

// suggest returns a hint that names the nearest candidate, if one is near.
func suggest(name string, candidates []string) string {
	if near := function.Nearest(name, candidates); near != "" {
		return fmt.Sprintf("; did you mean %q?", near)
	}
	return ""
}

// attempt returns the error with which f refuses the statement. A bug or a cancellation is no such answer, and goes on
// to the entry point.
func attempt(f func()) error {
	err := func() (err error) {
		defer errs.Recover(&err)
		f()
		return nil
	}()
	if err != nil && (errs.KindOf(err) == errs.Internal || errs.KindOf(err) == errs.Cancelled) {
		fail(nil, errs.KindOf(err), "%w", err)
	}
	return err
}
