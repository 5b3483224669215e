package main

import (
	"context"
	"strings"

	"github.com/peterh/liner"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
)

const (
	firstPrompt = "ursus> "
	morePrompt  = "  ...> "
)

// errLineDropped is Ctrl-C at the prompt.
var errLineDropped = liner.ErrPromptAborted

// lineEditor reads lines from the terminal, with history and completion. Close restores the terminal.
type lineEditor struct {
	*liner.State
	names   *completer
	history *historyFile // nil if none is kept
	warn    func(error)
}

func (s *shell) newLineEditor(ctx context.Context) *lineEditor {
	e := &lineEditor{State: liner.NewLiner(), names: &completer{start: streamsOn(s.conn)}}
	e.warn = func(err error) { s.newNotices().print("history is not saved: " + err.Error()) }
	e.SetCtrlCAborts(true)
	e.SetMultiLineMode(true)
	e.SetTabCompletionStyle(liner.TabPrints)
	e.SetWordCompleter(func(line string, position int) (string, []string, string) {
		runes := []rune(line)
		before, after := string(runes[:position]), string(runes[position:])
		head, choices := e.names.complete(ctx, s.pending.String()+line, before)
		return head, choices, after
	})
	history, entries, err := openHistory(s.secrets)
	if err != nil {
		e.warn(err)
	}
	e.history = history
	for _, entry := range entries {
		e.AppendHistory(entry)
	}
	return e
}

func (e *lineEditor) read(ctx context.Context, continued bool) (string, error) {
	prompt := firstPrompt
	if continued {
		prompt = morePrompt
	}
	return detach.Call(ctx, func() (string, error) { return e.Prompt(prompt) })
}

// remember adds statements to the history as one entry, which the editor can show only on one line.
func (e *lineEditor) remember(text string) {
	entry := onOneLine(text)
	if entry == "" || printable(entry, "") != entry {
		return
	}
	if private := strings.HasPrefix(text, " "); private {
		e.AppendHistory(" " + entry) // The space keeps it out of the file when it is recalled, too.
		return
	}
	e.AppendHistory(entry)
	if e.history == nil {
		return
	}
	if err := e.history.add(entry); err != nil {
		e.warn(err)
		e.history = nil
	}
}
