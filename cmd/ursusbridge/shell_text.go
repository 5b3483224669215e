package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"strings"

	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
)

// This file cuts the shell's input into lines and statements. The engine's own lexer says what is inside quotes.

// newLineScanner gives lines with their line breaks, which may be part of a string. A cancellation ends it.
func newLineScanner(ctx context.Context, input io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(cancellableReader{ctx, input})
	lines.Buffer(nil, sql.MaxLength)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		end := bytes.IndexByte(data, '\n') + 1
		// After a cancellation the rest is only the start of a line, and must not run.
		if end == 0 && atEOF && ctx.Err() == nil {
			end = len(data)
		}
		if end == 0 {
			return 0, nil, nil
		}
		return end, data[:end], nil
	})
	return lines
}

// cancellableReader may leave a read behind, so its caller must drop the buffer after an error.
type cancellableReader struct {
	ctx context.Context
	r   io.Reader
}

func (c cancellableReader) Read(data []byte) (int, error) {
	return detach.Call(c.ctx, func() (int, error) { return c.r.Read(data) })
}

// tokensOf returns the tokens of a text, up to any quote or comment that is still open.
func tokensOf(text string) []token.Token {
	tokens, err := lexer.Tokenize(text)
	if fault, ok := errors.AsType[*lexer.Error](err); ok && fault.Offset < len(text) {
		return tokensOf(text[:fault.Offset])
	}
	if len(tokens) == 0 {
		return nil
	}
	return tokens[:len(tokens)-1] // The last one only marks the end.
}

// isBlank reports whether a text has nothing but white space and whole comments.
func isBlank(text string) bool {
	tokens, err := lexer.Tokenize(text)
	return err == nil && len(tokens) <= 1
}

// splitStatements returns the statements that a semicolon has ended, and the start of the next.
func splitStatements(text string) (statements []string, rest string) {
	if _, err := lexer.Tokenize(text); err != nil && !strings.HasPrefix(err.Error(), "unterminated") {
		return []string{text}, "" // No further line can mend it, so running it shows the error.
	}
	start := 0
	for _, t := range tokensOf(text) {
		if t.Kind == token.Terminator {
			statements = append(statements, text[start:t.Span.End])
			start = t.Span.End
		}
	}
	if isBlank(text[start:]) {
		return statements, ""
	}
	return statements, strings.TrimLeft(text[start:], " ")
}

// onOneLine drops a text's comments, and makes one space of each gap between its tokens.
func onOneLine(text string) string {
	var line strings.Builder
	end := 0
	for _, t := range tokensOf(text) {
		if t.Span.Start > end && end > 0 {
			line.WriteByte(' ')
		}
		line.WriteString(text[t.Span.Start:t.Span.End])
		end = t.Span.End
	}
	return line.String()
}

// pathsIn returns the strings that follow FROM or JOIN, or that are the first argument of a function such as read_csv.
func pathsIn(tokens []token.Token) (paths []string) {
	word := func(i int) string {
		if i < 0 {
			return ""
		}
		return strings.ToLower(tokens[i].Text)
	}
	for i, t := range tokens {
		isTable := word(i-1) == "join" || word(i-1) == "from" && word(i-2) != "distinct"
		isArgument := word(i-1) == "(" && strings.HasPrefix(word(i-2), "read_")
		if t.Kind == token.String && strings.HasPrefix(t.Text, "'") && (isTable || isArgument) {
			paths = append(paths, strings.ReplaceAll(t.Text[1:len(t.Text)-1], "''", "'"))
		}
	}
	return paths
}
