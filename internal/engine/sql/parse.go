package sql

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/parser"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/shortcut"
)

// The limits on SQL text.
const (
	MaxLength = 16 << 20 // bytes
	MaxDepth  = 128      // brackets, CASE and lambdas inside one another
	MaxTokens = 200_000  // in one statement, not counting lists of plain literals after VALUES and IN
	MaxParams = 1 << 16
)

// Script is parsed SQL: any number of statements. It is never changed, so it is shared freely.
type Script struct {
	text   string
	stmts  []ast.Stmt
	params []string
	slots  map[int]int     // positions in params, by offset in the text
	paths  map[string]bool // see findPaths
}

// Len returns the number of statements.
func (s *Script) Len() int { return len(s.stmts) }

// IsCopyTo reports whether statement i is COPY ... TO.
func (s *Script) IsCopyTo(i int) bool {
	statement, ok := s.stmts[i].(*ast.CopyStatement)
	return ok && !statement.Info.IsFrom
}

// Params names the parameters of the whole script in binding order: "1", "2" and so on, or their names
// in order of first use.
func (s *Script) Params() []string { return s.params }

// Parse parses a script.
func Parse(text string) (*Script, error) { return ParseWithout(text, 0) }

// quickLength is the size up to which a text is parsed too soon for a cancellation to matter.
const quickLength = 1 << 10

// ParseUntil is ParseWithout, but gives up once ctx ends. The parser cannot be stopped, so it is left behind.
func ParseUntil(ctx context.Context, text string, disabled shortcut.Set) (*Script, error) {
	if len(text) <= quickLength {
		return ParseWithout(text, disabled)
	}
	return detach.Call(ctx, func() (*Script, error) { return ParseWithout(text, disabled) })
}

// ParseWithout is Parse with the cache or literal lifting turned off, if disabled has them.
func ParseWithout(text string, disabled shortcut.Set) (s *Script, err error) {
	defer errs.Recover(&err)
	if len(text) > MaxLength {
		return nil, errs.New(errs.Invalid, "the SQL text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	cached := !disabled.Has(shortcut.ParseCache | shortcut.LiteralLifting) // what the cache holds was lifted
	if cached {
		if s := scripts.get(text); s != nil {
			return s, nil
		}
	}
	if !utf8.ValidString(text) {
		return nil, errs.New(errs.Syntax, "the SQL text is not valid UTF-8")
	}
	text = strings.Clone(text)
	s, err = parse(text, func(int) bool { return !disabled.Has(shortcut.LiteralLifting) })
	if unused, ok := errors.AsType[*unusedRuns](err); ok {
		s, err = parse(text, func(offset int) bool { return !unused.offsets[offset] })
	}
	if err != nil {
		return nil, withoutSecrets(err, text)
	}
	if cached {
		scripts.put(s)
	}
	return s, nil
}

// parse parses a text. lifts says whether the run of literals that starts at an offset may go past the parser.
func parse(text string, lifts func(offset int) bool) (*Script, error) {
	s := &Script{text: text}
	tokens, err := lexer.Tokenize(text)
	if err != nil {
		return nil, syntaxError(err)
	}
	if err := s.findParams(tokens); err != nil {
		return nil, err
	}
	s.findPaths(tokens)
	runs := s.findRuns(tokens, lifts)
	rest, tokens := withoutRuns(text, tokens, runs)
	if err := checkTokens(rest, tokens); err != nil {
		return nil, err
	}
	s.stmts, err = parser.Parse(context.Background(), strings.NewReader(rest))
	if err != nil {
		return nil, syntaxError(err)
	}
	if err := restoreRuns(s.stmts, runs); err != nil {
		return nil, err
	}
	return s, nil
}

// findPaths notes the strings that may stand for a table where the syntax tree does not say how its name was written,
// as in DESCRIBE 'sales', TABLE 'sales' and FROM s: 'sales'.
func (s *Script) findPaths(tokens []token.Token) {
	leaders := []string{"describe", "desc", "show", "summarize", "table", "copy", ":"}
	for i := 1; i < len(tokens); i++ {
		followsLeader := func(word string) bool { return is(tokens[i-1], word) }
		if !s.isPlainString(tokens[i]) || !slices.ContainsFunc(leaders, followsLeader) {
			continue
		}
		if s.paths == nil {
			s.paths = map[string]bool{}
		}
		s.paths[unquote(tokens[i])] = true
	}
}

// words spells a node so that white space, comments and the case of words make no difference. It returns "" for a node
// that the parser made up.
func (s *Script) words(n ast.Node) string {
	if n.Pos() < 0 {
		return ""
	}
	text := s.text[n.Pos():n.End()]
	tokens, err := lexer.Tokenize(text)
	check(n, err)
	var words []string
	for _, t := range tokens {
		if t.Kind == token.String {
			words = append(words, text[t.Span.Start:t.Span.End])
		} else {
			words = append(words, fold(t.Text))
		}
	}
	return strings.Join(words, " ")
}

// hasParams reports whether a part of the text has a parameter.
func (s *Script) hasParams(n ast.Node) bool {
	for offset := range s.slots {
		if n.Pos() <= offset && offset < n.End() {
			return true
		}
	}
	return false
}

// findParams numbers the parameters across the whole script. The parser's own numbers start again at each statement.
func (s *Script) findParams(tokens []token.Token) error {
	var named map[string]int
	for i, t := range tokens {
		if !is(t, "?") && !is(t, "$") {
			continue
		}
		slot := len(s.params)
		next := tokens[i+1]
		byName := t.Text == "$" && next.Kind != token.Number
		if len(s.params) > 0 && byName != (named != nil) {
			return errs.At(t.Span.Start, errs.Invalid, "named and positional parameters cannot be mixed")
		}
		switch {
		case byName:
			if named == nil {
				named = map[string]int{}
			}
			name := strings.Trim(next.Text, `"`)
			if at, ok := named[fold(name)]; ok {
				slot = at
			} else {
				named[fold(name)] = slot
				s.params = append(s.params, name)
			}
		case next.Kind == token.Number:
			n, err := strconv.Atoi(next.Text)
			if err != nil || n < 1 {
				return errs.At(t.Span.Start, errs.Syntax, "parameters are numbered from 1")
			}
			slot = n - 1
		}
		if slot >= MaxParams {
			return errs.At(t.Span.Start, errs.Invalid, "the limit is %d parameters", MaxParams)
		}
		for len(s.params) <= slot {
			s.params = append(s.params, strconv.Itoa(len(s.params)+1))
		}
		if s.slots == nil {
			s.slots = map[int]int{}
		}
		s.slots[t.Span.Start] = slot
	}
	return nil
}

func syntaxError(err error) error {
	if e, ok := errors.AsType[*parser.Error](err); ok {
		return errs.At(e.Offset, errs.Syntax, "%s", e.Msg)
	}
	if e, ok := errors.AsType[*lexer.Error](err); ok {
		return errs.At(e.Offset, errs.Syntax, "%s", e.Msg)
	}
	return errs.Default(errs.Syntax, err)
}
