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
	label  atomic.Pointer[string] // what is being written, if a job has several parts
	stop   func()
}

const (
	barTravel     = 16 // the columns over which the bar's block moves back and forth
	frameInterval = 100 * time.Millisecond
)

func startProgress(w io.Writer, start time.Time) *progress {
	p := &progress{stop: func() {}}
	if terminalWidth(w) == 0 {
		return p
	}
	p.update(bridge.Result{})
	stop := make(chan struct{})
	var drawing sync.WaitGroup
	drawing.Go(func() {
		defer fmt.Fprint(w, clearLine)
		for frame := 0; ; frame++ {
			fmt.Fprint(w, clearLine, text.Trim(p.line(frame, start), terminalWidth(w)-1))
			select {
			case <-stop:
				return
			case <-time.After(frameInterval):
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

func (p *progress) line(frame int, start time.Time) string {
	step := frame % (2 * barTravel)
	position := min(step, 2*barTravel-step)
	bar := strings.Repeat(" ", position) + "████" + strings.Repeat(" ", barTravel-position)
	counts := describeResult(*p.latest.Load())
	if label := p.label.Load(); label != nil {
		counts = *label + ": " + counts
	}
	return fmt.Sprintf("[%s] %s, %s", bar, counts, time.Since(start).Round(time.Second))
}
