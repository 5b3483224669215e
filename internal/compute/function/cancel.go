package function

import "github.com/ursusbridge/ursusbridge/internal/base/errs"

// poll gives up a long step of a cancelled statement. errs.Recover catches its panic.
func (e *Env) poll() {
	if e == nil || e.Cancelled == nil {
		return
	}
	if err := e.Cancelled(); err != nil {
		panic(errs.New(errs.Cancelled, "the query was cancelled: %w", err))
	}
}

// pulse polls now and then, for a loop on one goroutine whose steps are short.
type pulse struct {
	env   *Env
	beats uint32
}

func (p *pulse) beat() {
	if p.beats++; p.beats%4096 == 0 {
		p.env.poll()
	}
}

// polled returns a comparison that lets a sort be cancelled.
func polled[T any](env *Env, compare func(a, b T) int) func(a, b T) int {
	p := pulse{env: env}
	return func(a, b T) int {
		p.beat()
		return compare(a, b)
	}
}
