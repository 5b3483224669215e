package detach

import (
	"context"
	"fmt"
	"sync"
	"time"
)

const (
	// A server gets patienceFactor times as long as its recent answers took, within these limits.
	patienceFactor = 4
	leastPatience  = 30 * time.Millisecond
	mostPatience   = 2 * time.Second
	// fadeDivisor says how fast a slow answer is forgotten: by this part with each later one.
	fadeDivisor = 16
	// silenceLasts is how long cancelled calls send nothing more to a server that has left one of them unanswered.
	silenceLasts = time.Second
)

// Pace tells a server that is far away from one that has stalled, by how fast it has answered so far.
// The zero value is ready, and it is safe for concurrent use.
type Pace struct {
	mu          sync.Mutex
	slowest     time.Duration
	silentUntil time.Time
}

// Answered notes how long the server took over a small request.
func (p *Pace) Answered(took time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.slowest = max(took, p.slowest-p.slowest/fadeDivisor)
	p.silentUntil = time.Time{}
}

// Patience returns how long a caller who has cancelled waits for one answer.
func (p *Pace) Patience() time.Duration {
	p.mu.Lock()
	defer p.mu.Unlock()
	return min(max(patienceFactor*p.slowest, leastPatience), mostPatience)
}

// Do makes a request. Once the caller of ctx has cancelled, the request gets the patience and some extra time, and
// then fails with an error that wraps the cancellation. So a clean-up of many requests runs to its end against a server
// that answers, and costs one wait against a server that does not.
func (p *Pace) Do(ctx context.Context, extra time.Duration, request func(context.Context) error) error {
	caller := Caller(ctx)
	startsLate := caller.Err() != nil
	if startsLate && p.isSilent() {
		return noAnswerError(caller)
	}
	patience, release := Linger(caller, p.Patience()+extra)
	defer release()
	limited, cancel := context.WithCancel(ctx)
	defer cancel()
	context.AfterFunc(patience, cancel)

	err := request(limited)
	if err == nil || patience.Err() == nil {
		return err
	}
	if startsLate { // A request that was under way may have been a large one, and so proves nothing.
		p.markSilent()
	}
	return noAnswerError(caller)
}

func (p *Pace) isSilent() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return time.Now().Before(p.silentUntil)
}

func (p *Pace) markSilent() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.silentUntil = time.Now().Add(silenceLasts)
}

func noAnswerError(caller context.Context) error {
	return fmt.Errorf("%w, and the server did not answer in time", caller.Err())
}
