package storage

import (
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Glob is a pattern, matched one name at a time so that a walk enters only directories that can match.
type Glob struct {
	Base  string   // the literal directory in front: empty, or ending in a slash
	parts []string // one for each name below base
}

const globMeta = "*?[{"

func hasMeta(pattern string) bool { return strings.ContainsAny(pattern, globMeta) }

const (
	maxGlobBytes = 4096
	maxGroups    = 8 // each group of alternatives multiplies the work
)

// everythingBelow matches all the files of a directory that are not hidden.
func everythingBelow(dir string) Glob {
	return Glob{Base: strings.TrimSuffix(withSlashes(dir), "/") + "/", parts: []string{"**"}}
}

func parseGlob(pattern string) (Glob, error) {
	base, _ := splitPath(pattern[:strings.IndexAny(pattern, globMeta)])
	g := Glob{Base: base, parts: strings.FieldsFunc(pattern[len(base):], func(r rune) bool { return r == '/' })}
	if len(pattern) > maxGlobBytes || strings.Count(pattern, "{") > maxGroups {
		return g, errs.New(errs.Invalid, "a glob may have %d bytes and %d groups in braces", maxGlobBytes, maxGroups)
	}
	for _, part := range g.parts {
		if part == "." || part == ".." || !doublestar.ValidatePattern(part) {
			return g, errs.New(errs.Invalid, "%q is not valid in the glob %s", part, pattern)
		}
	}
	if strings.HasSuffix(pattern, "/") {
		g.parts = append(g.parts, "**")
	}
	return g, nil
}

// States are the indices of the parts that the next name may match; len(parts) means that all have matched.
type States []int

// LiteralPrefix returns the text that every match has directly after Base.
func (g Glob) LiteralPrefix() string {
	first := g.parts[0]
	if i := strings.IndexAny(first, globMeta+`\`); i >= 0 {
		return first[:i]
	}
	return first
}

// Start returns the states inside Base.
func (g Glob) Start() States { return g.reach(nil, 0) }

// reach adds state i and, since ** may match no directory, those behind it.
func (g Glob) reach(s States, i int) States {
	for ; !slices.Contains(s, i); i++ {
		s = append(s, i)
		if i == len(g.parts) || g.parts[i] != "**" {
			break
		}
	}
	return s
}

// Enter returns the states inside a directory; none means that nothing in it matches.
func (g Glob) Enter(s States, name string) States {
	var next States
	for _, i := range s {
		switch {
		case i == len(g.parts) || !g.matchName(i, name, true):
		case g.parts[i] == "**":
			next = g.reach(next, i)
		case i+1 < len(g.parts):
			next = g.reach(next, i+1)
		}
	}
	return next
}

// Accepts reports whether a file matches.
func (g Glob) Accepts(s States, name string) bool {
	last := len(g.parts) - 1
	return slices.Contains(s, last) && g.matchName(last, name, false)
}

func (g Glob) matchName(i int, name string, isDir bool) bool {
	part := g.parts[i]
	if name == "" {
		return false
	}
	spelledOut := part[0] == name[0]
	if Hidden(name, isDir) && !spelledOut {
		return false
	}
	return part == "**" || doublestar.MatchUnvalidated(part, name)
}
