package main

import (
	"fmt"
	"sync"
)

// maxNotices keeps a glob over thousands of files from flooding the terminal.
const maxNotices = 50

// notices prints what the readers of files remark on. A statement may open a file twice, so repeats are left out.
type notices struct {
	app  *app
	mu   sync.Mutex
	seen map[string]bool

	rejected map[string]int64 // the rows of each file of rejects
}

func (a *app) newNotices() *notices {
	return &notices{app: a, seen: map[string]bool{}, rejected: map[string]int64{}}
}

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

// addRejects says how many rows were set aside, however many other notices there are.
func (n *notices) addRejects(path string, rows int64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if before, said := n.rejected[path]; !said || before != rows {
		n.print("set aside " + count(rows, "bad row") + " in " + path)
	}
	n.rejected[path] = rows
}

// rejectedRows counts the rows that were set aside. It is nil if no file of rejects was named.
func (n *notices) rejectedRows() *int64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	if len(n.rejected) == 0 {
		return nil
	}
	var total int64
	for _, rows := range n.rejected {
		total += rows
	}
	return &total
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
	message = n.app.withoutSecrets(message)
	prefix := ""
	if terminalWidth(n.app.stderr) > 0 {
		prefix = clearLine // The progress bar may be on this line.
	}
	if n.app.json {
		fmt.Fprint(n.app.stderr, prefix)
		_ = printJSON(n.app.stderr, map[string]string{"note": message})
		return
	}
	fmt.Fprintf(n.app.stderr, "%sursusbridge: note: %s\n", prefix, printable(message, ""))
}
