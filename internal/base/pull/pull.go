// Package pull turns a function that sends values into a stream that is asked for them.
//
// It does the job of iter.Pull, which kills the process when another C thread advances it, as the clients of the C
// library do. So the function runs on a goroutine, a little ahead of its reader.
package pull

import (
	"context"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Producer calls send with each value in turn, and stops at its first error. ctx ends when the stream is stopped.
type Producer[T any] func(ctx context.Context, send func(T) error) error

// Options say how a stream treats its producer.
type Options[T any] struct {
	// Buffer is how many values may wait for the reader, besides the one that is being sent.
	Buffer int
	// Discard, if set, is given each value that is sent but never read.
	Discard func(T)
	// MayBlock is for a producer that may never return. It is left behind soon after the caller's context ends.
	MayBlock bool
}

// grace is how long a cancelled caller waits for a producer that may be blocked for good.
const grace = 50 * time.Millisecond

// Stream gives a producer's values to one reader.
type Stream[T any] struct {
	ctx     context.Context // the producer's
	cancel  func()
	caller  context.Context // ends when the reader is to stop waiting
	produce Producer[T]
	discard func(T)
	values  chan T
	started bool
	failure error // belongs to the producer's goroutine until values is closed
}

// New returns a stream, which must be stopped. The producer starts only once the first value is asked for.
func New[T any](ctx context.Context, opts Options[T], produce Producer[T]) *Stream[T] {
	s := &Stream[T]{caller: ctx, produce: produce, discard: opts.Discard, values: make(chan T, opts.Buffer)}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if !opts.MayBlock {
		s.caller = context.Background()
	}
	if s.discard == nil {
		s.discard = func(T) {}
	}
	return s
}

func (s *Stream[T]) run() {
	defer close(s.values)
	defer errs.Recover(&s.failure)
	// runtime.Goexit leaves this error in place, so that the values so far do not pass for all of them.
	s.failure = errs.New(errs.IO, "the iterator's goroutine exited before the last row")
	s.failure = s.produce(s.ctx, s.send)
}

func (s *Stream[T]) send(value T) error {
	if s.ctx.Err() == nil { // otherwise Stop would go on taking values, and the select might go on sending them
		select {
		case s.values <- value:
			return nil
		case <-s.ctx.Done():
		}
	}
	s.discard(value)
	return s.ctx.Err()
}

// Next returns the next value. After the last it returns the zero value, with the producer's error.
func (s *Stream[T]) Next() (none T, err error) {
	if !s.started {
		s.started = true
		go s.run()
	}
	select {
	case value, ok := <-s.values:
		if !ok {
			return none, s.failure
		}
		return value, nil
	case <-s.caller.Done():
		return none, s.caller.Err()
	}
}

// Stop ends the producer, and waits for it.
func (s *Stream[T]) Stop() {
	s.cancel()
	if !s.started || s.drain(s.caller.Done()) {
		return
	}
	patience, cancel := context.WithTimeout(context.Background(), grace)
	defer cancel()
	s.drain(patience.Done())
}

// drain discards values until the producer ends, and reports whether that came before giveUp.
func (s *Stream[T]) drain(giveUp <-chan struct{}) bool {
	for {
		select {
		case value, ok := <-s.values:
			if !ok {
				return true
			}
			s.discard(value)
		case <-giveUp:
			return false
		}
	}
}
