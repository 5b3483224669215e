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

// poller polls now and then, for a loop on one goroutine whose steps are short.
type poller struct {
	env   *Env
	steps uint32
}

// stepsPerPoll spreads the cost of a poll over many short steps.
const stepsPerPoll = 4096

// step counts one step.
func (p *poller) step() {
	p.steps++
	if p.steps%stepsPerPoll == 0 {
		p.env.poll()
	}
}

// polled returns a comparison that lets a sort be cancelled.
func polled[T any](env *Env, compare func(a, b T) int) func(a, b T) int {
	p := poller{env: env}
	return func(a, b T) int {
		p.step()
		return compare(a, b)
	}
}
