package main

import (
	"fmt"
	"sync"

	"github.com/ursusbridge/ursusbridge/internal/base/secret"
)

// maxNotices keeps a glob over thousands of files from flooding the terminal.
const maxNotices = 50

// notices prints what the readers of files remark on. A statement may open a file twice, so repeats are left out.
type notices struct {
	app  *app
	mu   sync.Mutex
	seen map[string]bool
}

func (a *app) newNotices() *notices { return &notices{app: a, seen: map[string]bool{}} }

func (n *notices) add(message string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.seen[message] {
		return
	}
	n.seen[message] = true
	if len(n.seen) <= maxNotices {
		n.print(message)
	}
}

// finish counts the notices that were not shown.
func (n *notices) finish() {
	n.mu.Lock()
	defer n.mu.Unlock()
	if hidden := len(n.seen) - maxNotices; hidden > 0 {
		n.print("and " + count(int64(hidden), "more note"))
	}
}

func (n *notices) print(message string) {
	prefix := ""
	if terminalWidth(n.app.stderr) > 0 {
		prefix = clearLine // The progress bar may be on this line.
	}
	fmt.Fprintf(n.app.stderr, "%sursusbridge: note: %s\n", prefix, printable(secret.Redact(message, n.app.secrets), ""))
}
