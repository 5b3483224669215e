package main

import (
	"fmt"
	"io"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jedib0t/go-pretty/v6/text"

	"github.com/ursusbridge/ursusbridge/bridge"
)

// progress shows an export's counts on a terminal. A stream's length is unknown, so the bar only shows motion.
type progress struct {
	latest atomic.Pointer[bridge.Result]
	stop   func()
}

func startProgress(w io.Writer, start time.Time) *progress {
	p := &progress{stop: func() {}}
	if terminalWidth(w) == 0 {
		return p
	}
	p.update(bridge.Result{})
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		const room, clearLine = 16, "\r\x1b[K"
		defer fmt.Fprint(w, clearLine)
		for frame := 0; ; frame = (frame + 1) % (2 * room) {
			at := min(frame, 2*room-frame)
			line := fmt.Sprintf("[%s████%s] %s, %s", strings.Repeat(" ", at), strings.Repeat(" ", room-at),
				describeResult(*p.latest.Load()), time.Since(start).Round(time.Second))
			fmt.Fprint(w, clearLine, text.Trim(line, terminalWidth(w)-1))
			select {
			case <-stop:
				return
			case <-time.After(100 * time.Millisecond):
			}
		}
	})
	p.stop = sync.OnceFunc(func() {
		close(stop)
		drawing.Wait()
	})
	return p
}

func (p *progress) update(r bridge.Result) { p.latest.Store(&r) }
