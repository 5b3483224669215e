package capi

// #include "capi.h"
import "C"

import (
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// This file lets Ctrl-C cancel the read of a stream. Python's driver manager hears Ctrl-C around its own calls, but
// pyarrow reads a stream directly. A reader that went through Python instead could not be closed, and would crash the
// process if one of pyarrow's threads used it while the interpreter ends.

// optionInterruptible is an option of a connection.
const optionInterruptible = "ursus.result.interruptible"

// interruptPoll is how often a read looks for Ctrl-C. One that ends sooner leaves the signal to the host.
const interruptPoll = 25 * time.Millisecond

// interruptOptions adds optionInterruptible to the options of a connection.
type interruptOptions struct {
	adbc.GetSetOptions
	interruptible *atomic.Bool
}

func (o interruptOptions) SetOption(key, value string) error {
	if key != optionInterruptible {
		return o.GetSetOptions.SetOption(key, value)
	}
	if value != adbc.OptionValueEnabled && value != adbc.OptionValueDisabled {
		return errs.New(errs.Invalid, "%s must be true or false, not %q", key, value)
	}
	o.interruptible.Store(value == adbc.OptionValueEnabled)
	return nil
}

func (o interruptOptions) GetOption(key string) (string, error) {
	if key != optionInterruptible {
		return o.GetSetOptions.GetOption(key)
	}
	return strconv.FormatBool(o.interruptible.Load()), nil
}

// untilInterrupted calls read, and cancels the operation at Ctrl-C. The host gets the signal afterwards, unless the
// read has failed because of it.
func (op *operation) untilInterrupted(read func() error) (err error) {
	if !op.running.interruptible.Load() || !bool(C.ursus_hold_interrupts()) {
		return read()
	}
	var watching sync.WaitGroup
	var wasCancelled bool
	done := make(chan struct{})
	watching.Go(func() {
		wasCancelled = awaitInterrupt(done)
		if wasCancelled {
			op.cancel()
		}
	})
	defer func() {
		close(done)
		watching.Wait()
		C.ursus_release_interrupts(C.bool(!wasCancelled || err == nil))
	}()
	return read()
}

// awaitInterrupt reports whether it has seen Ctrl-C before done was closed.
func awaitInterrupt(done <-chan struct{}) bool {
	for {
		select {
		case <-done:
			return false
		case <-time.After(interruptPoll):
			if C.ursus_was_interrupted() {
				return true
			}
		}
	}
}
