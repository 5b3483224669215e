package function

import (
	"io"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
)

// regex is a regular expression whose searches can be cancelled. Package regexp takes no context, and a search may take
// a step for each instruction at each character. So a search that could be long reads its text through an
// io.RuneReader, which polls. Many goroutines may use a regex at once.
type regex struct {
	re        *regexp.Regexp
	size      int    // about the number of instructions
	work      int    // the most that one character can take
	looksBack bool   // a match depends on what comes before it, as with ^ or \b
	atStart   bool   // every match begins where the text does
	prefix    []byte // what every match begins with, unless looksBack is set

	anchored func() (*regexp.Regexp, error) // matches only where its text begins
	resumed  func() (*regexp.Regexp, error) // takes one character of context before the match
}

const (
	// maxInstructions bounds the work of one character, and that of a compiler which has been abandoned.
	maxInstructions = 2 * maxPattern
	// instructionBytes is about what compiling takes for each instruction.
	instructionBytes = 256
	// quickToCompile is the most characters or instructions that are compiled without a goroutine.
	quickToCompile = 1 << 12
	// maxQuickWork is the work of the longest search that is not interrupted.
	maxQuickWork = 1 << 20
)

// newRegex compiles a pattern. With longest, it prefers the longest match to the first.
func newRegex(m *Meter, pattern string, longest bool) *regex {
	const groupsPerStep = 8          // Copying the bounds of so many groups takes as long as an instruction.
	pattern = strings.Clone(pattern) // The compiler may outlive the query, and the memory that it borrowed.
	tree := await(m, len(pattern), func() (*syntax.Regexp, error) { return syntax.Parse(pattern, syntax.Perl) })
	r := &regex{size: instructions(tree), looksBack: looksBack(tree), atStart: beginsAtStart(tree)}
	if r.size > maxInstructions {
		refuse("a regular expression of about %d steps is past the limit of %d", r.size, maxInstructions)
	}
	m.borrow(times(r.size, instructionBytes))
	compile := func(pattern string) (*regexp.Regexp, error) {
		re, err := regexp.Compile(pattern)
		if err == nil && longest {
			re.Longest()
		}
		return re, err
	}
	after := func(lead string) func() (*regexp.Regexp, error) {
		return sync.OnceValues(func() (*regexp.Regexp, error) { return compile(lead + "(?:" + tree.String() + ")") })
	}
	r.re = await(m, max(len(pattern), r.size), func() (*regexp.Regexp, error) { return compile(pattern) })
	r.anchored = after(`\A`)
	r.resumed = after(`(?s:.)`)
	r.work = r.size * (1 + r.re.NumSubexp()/groupsPerStep)
	if !r.looksBack {
		prefix, _ := r.re.LiteralPrefix()
		r.prefix = []byte(prefix)
	}
	return r
}

// await runs a step of compiling a pattern of some size. Nothing can stop such a step, so a long one runs on its own
// goroutine, which a cancelled query leaves behind.
func await[T any](m *Meter, size int, compile func() (T, error)) T {
	if size <= quickToCompile || m.ctx == nil {
		return must(compile())
	}
	result, err := detach.Call(m.ctx, compile)
	m.poll()
	return must(result, err)
}

func instructions(tree *syntax.Regexp) int {
	size := 1
	if tree.Op == syntax.OpLiteral {
		size = len(tree.Rune)
	}
	for _, sub := range tree.Sub {
		size += instructions(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= max(tree.Min, tree.Max, 1)
	}
	return size
}

func looksBack(tree *syntax.Regexp) bool {
	switch tree.Op {
	case syntax.OpBeginLine, syntax.OpBeginText, syntax.OpWordBoundary, syntax.OpNoWordBoundary:
		return true
	}
	return slices.ContainsFunc(tree.Sub, looksBack)
}

func beginsAtStart(tree *syntax.Regexp) bool {
	for tree.Op == syntax.OpConcat || tree.Op == syntax.OpCapture {
		tree = tree.Sub[0]
	}
	return tree.Op == syntax.OpBeginText
}

func (r *regex) isQuick(s []byte) bool { return len(s)*r.work <= maxQuickWork }

// matches reports whether there is a match anywhere in s.
func (r *regex) matches(m *Meter, s []byte) bool {
	if r.isQuick(s) {
		m.step(len(s) * r.work)
		return r.re.Match(s)
	}
	return r.find(m, s, 0, false) != nil
}

// find returns the bounds of the first match that begins at or after from, or nil. With groups, theirs follow.
func (r *regex) find(m *Meter, s []byte, from int, groups bool) []int {
	if groups {
		// Each instruction may have a thread in two queues, with the bounds of every group.
		m.borrow(times(r.size, itemBytes*r.re.NumSubexp()))
	}
	if len(r.prefix) > 0 && !r.isQuick(s[from:]) {
		// A reader cannot skip to the prefix, so that is done here, for as long as few characters are read twice.
		for allowed := len(s) - from; allowed > 0; {
			skipped := m.index(s[from:], r.prefix)
			if skipped < 0 {
				return nil
			}
			from += skipped
			text := &pollingReader{m: m, text: s[from:], work: r.work}
			if match := text.search(await(m, r.size, r.anchored), groups); match != nil {
				return shifted(match, from)
			}
			allowed -= text.at
			from += runeBytes(s[from:])
		}
	}
	switch {
	case from == 0 || !r.looksBack:
		return shifted(r.search(m, r.re, s[from:], groups), from)
	case r.atStart:
		return nil
	}
	_, context := utf8.DecodeLastRune(s[:from])
	match := shifted(r.search(m, await(m, r.size, r.resumed), s[from-context:], groups), from-context)
	if match != nil {
		match[0] += runeBytes(s[match[0]:])
	}
	return match
}

func (r *regex) search(m *Meter, re *regexp.Regexp, s []byte, groups bool) []int {
	if !r.isQuick(s) {
		return (&pollingReader{m: m, text: s, work: r.work}).search(re, groups)
	}
	m.step(len(s) * r.work)
	if groups {
		return re.FindSubmatchIndex(s)
	}
	return re.FindIndex(s)
}

// each visits the bounds of each match and of its groups, as regexp's FindAllSubmatchIndex gives them.
func (r *regex) each(m *Meter, s []byte, visit func(match []int)) {
	// Each search may read the rest of the text.
	if worst := times(len(s), len(s)*r.work); worst <= maxQuickWork {
		m.step(int(worst))
		for _, match := range r.re.FindAllSubmatchIndex(s, -1) {
			visit(match)
		}
		return
	}
	for from, lastEnd := 0, -1; from <= len(s); {
		match := r.find(m, s, from, true)
		if match == nil {
			return
		}
		empty := match[0] == match[1]
		if !empty || match[0] != lastEnd {
			visit(match)
		}
		from, lastEnd = match[1], match[1]
		if empty {
			from += max(runeBytes(s[from:]), 1)
		}
	}
}

// runeBytes returns the length of the first character, or 0 if there is none.
func runeBytes(s []byte) int {
	_, size := utf8.DecodeRune(s)
	return size
}

// shifted moves the bounds of a match, leaving the negative ones of groups that took no part.
func shifted(match []int, by int) []int {
	for i, bound := range match {
		if bound >= 0 {
			match[i] += by
		}
	}
	return match
}

// pollingReader gives a search its text, and counts the work of each character.
type pollingReader struct {
	m    *Meter
	text []byte
	at   int
	work int
}

func (p *pollingReader) ReadRune() (rune, int, error) {
	if p.at == len(p.text) {
		return 0, 0, io.EOF
	}
	p.m.step(p.work)
	r, size := utf8.DecodeRune(p.text[p.at:])
	p.at += size
	return r, size, nil
}

func (p *pollingReader) search(re *regexp.Regexp, groups bool) []int {
	if groups {
		return re.FindReaderSubmatchIndex(p)
	}
	return re.FindReaderIndex(p)
}
