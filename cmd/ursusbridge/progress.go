package main

import (
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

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
	const width, block = 16, "████"
	var frames []string
	for at := range 2 * width {
		frames = append(frames, fmt.Sprintf("[%*s%s%*s]", min(at, 2*width-at), "", block, width-min(at, 2*width-at), ""))
	}
	container := mpb.New(mpb.WithOutput(w))
	bar := container.New(0, mpb.NopStyle(), mpb.PrependDecorators(
		decor.Spinner(frames),
		decor.Any(func(decor.Statistics) string {
			return fmt.Sprintf(" %s, %s", describeResult(*p.latest.Load()), time.Since(start).Round(time.Second))
		}),
	))
	p.stop = sync.OnceFunc(func() {
		bar.Abort(true)
		container.Wait()
	})
	return p
}

func (p *progress) update(r bridge.Result) { p.latest.Store(&r) }
