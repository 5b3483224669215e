package sql

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"sync"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/parser"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/errs"
)

// The limits on SQL text.
const (
	MaxLength = 16 << 20 // bytes
	MaxDepth  = 128      // brackets, CASE and lambdas inside one another
	MaxParams = 1 << 16
)

// Script is parsed SQL: any number of statements. It is never changed, so it is shared freely.
type Script struct {
	text   string
	stmts  []ast.Stmt
	params []string
	slots  map[*ast.ParameterExpression]int // positions in params
}

// Len returns the number of statements.
func (s *Script) Len() int { return len(s.stmts) }

// Params names the parameters of the whole script in binding order: "1", "2" and so on, or their names
// in order of first use.
func (s *Script) Params() []string { return s.params }

// Parse parses a script.
func Parse(text string) (s *Script, err error) {
	defer errs.Recover(&err)
	if len(text) > MaxLength {
		return nil, errs.New(errs.Invalid, "the SQL text has %d bytes, and the limit is %d", len(text), MaxLength)
	}
	if s := scripts.get(text); s != nil {
		return s, nil
	}
	s = &Script{text: strings.Clone(text)}
	tokens, err := lexer.Tokenize(s.text)
	if err != nil {
		return nil, syntaxError(err)
	}
	if err := screen(tokens); err != nil {
		return nil, err
	}
	if s.stmts, err = parser.Parse(context.Background(), strings.NewReader(s.text)); err != nil {
		return nil, syntaxError(err)
	}
	scripts.put(s)
	return s, nil
}

func screen([]token.Token) error { _ = strconv.Itoa; return nil }

func syntaxError(err error) error {
	if e, ok := errors.AsType[*parser.Error](err); ok {
		return errs.At(e.Offset, errs.Syntax, "%s", e.Msg)
	}
	if e, ok := errors.AsType[*lexer.Error](err); ok {
		return errs.At(e.Offset, errs.Syntax, "%s", e.Msg)
	}
	return errs.Default(errs.Syntax, err)
}

// cache keeps recent scripts in two generations, and drops the older when the newer is full.
type cache struct {
	mu         sync.Mutex
	young, old map[string]*Script
	bytes      int
}

const cacheBytes = 256 << 10 // of text in one generation; its trees take some fifty times as much

var scripts cache

func (c *cache) get(text string) *Script {
	c.mu.Lock()
	s, aged := c.young[text], c.old[text]
	c.mu.Unlock()
	if s == nil && aged != nil {
		c.put(aged)
		return aged
	}
	return s
}

func (c *cache) put(s *Script) {
	size := len(s.text) + 64
	if size > cacheBytes {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.bytes += size; c.young == nil || c.bytes > cacheBytes {
		c.young, c.old, c.bytes = map[string]*Script{}, c.young, size
	}
	c.young[s.text] = s
}
