package function

import (
	"context"
	"math"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

const (
	// PieceBytes is about the most that an evaluation of several rows may take. No account holds that memory, so
	// large values are made a few rows at a time.
	PieceBytes = 16 << 20
	// maxGrowth is how many more bytes a call may return than it was given.
	maxGrowth = 256 << 20
	// resultCost is what a byte of a result counts for while it is made: itself, and a copy when its buffer grows.
	resultCost = 2
	// meterStride is how far a result or its scratch space grows between two checks.
	meterStride = 64 << 10
)

// ErrTooManyRows is the error of an evaluation that must be tried again with fewer rows.
var ErrTooManyRows error = errs.New(errs.Memory, "the rows take too much memory to be evaluated together")

// Meter follows one evaluation, which is all the calls of some expressions on some rows. A function tells it what it is
// about to allocate, and how much work it has done. The meter then stops the function, by a panic for errs.Recover:
//
//   - with ErrTooManyRows, if the results pass PieceBytes and the rows can be divided;
//   - with another error of the kind errs.Memory, if the query's budget cannot spare what lies past PieceBytes;
//   - with an error of the kind errs.Cancelled.
//
// One goroutine uses a Meter. The zero value has no budget, and is never cancelled.
type Meter struct {
	ctx       context.Context
	env       *Env
	turn      *turn // nil if the evaluation is not tried again after a refusal
	divisible bool
	claim     *mem.Claim

	kept     int64 // by the calls that have returned
	constant int64 // the same for the calls on constants, which fewer rows would not make smaller
	peak     int64 // see Peak
	work     int   // since the last poll
	call     meteredCall
}

// meteredCall is what a Meter knows of the call that is running.
type meteredCall struct {
	name        string
	args        []*vector
	allConstant bool
	argBytes    int64 // of the arguments once written out, or 0 until that is needed

	kept    int64 // the bytes of the results so far
	cleared int64 // what kept may reach without a check
	scratch int64
}

// Peak returns the most that the evaluation has taken of its PieceBytes.
func (m *Meter) Peak() int64 { return m.peak }

// Keep counts bytes that the running call is about to add to its result.
func (m *Meter) Keep(bytes int64) {
	m.step(itemWork)
	m.call.kept += bytes
	if m.call.kept > m.call.cleared {
		m.clear(m.call.kept)
	}
}

// Expect checks that the running call could keep so many more bytes, and holds it to maxGrowth. A loop calls it with
// the growing size of what it builds, and then calls Keep once.
func (m *Meter) Expect(bytes int64) {
	if m.call.kept+bytes > m.call.cleared {
		m.checkGrowth(bytes)
	}
}

// add is Expect and then Keep, for a result whose size is known at once.
func (m *Meter) add(bytes int64) {
	m.Expect(bytes)
	m.Keep(bytes)
}

// borrow makes room for scratch space, which is free again when the call returns. The largest request counts.
func (m *Meter) borrow(bytes int64) {
	if bytes > m.call.scratch {
		m.call.scratch = bytes + meterStride
		m.settle()
	}
}

func (m *Meter) checkGrowth(bytes int64) {
	if bytes > maxGrowth {
		m.askForFewerRows()
		// Offsets have 32 bits, however large the arguments are.
		if bytes-min(m.argBytes(), math.MaxInt32-maxGrowth) > maxGrowth {
			panic(errs.New(errs.Memory, "in %s, the result is past the limit of %d MiB that a call may add to a row",
				m.callName(), maxGrowth>>20))
		}
	}
	m.clear(m.call.kept + bytes)
}

// clear lets the results of the running call reach a size.
func (m *Meter) clear(size int64) {
	m.call.cleared = size + meterStride
	if !m.call.allConstant {
		m.peak = max(m.peak, m.kept+resultCost*m.call.cleared)
		if m.peak > PieceBytes {
			m.askForFewerRows()
		}
	}
	m.settle()
}

func (m *Meter) askForFewerRows() {
	if m.divisible && !m.call.allConstant {
		panic(ErrTooManyRows)
	}
}

// settle claims what the evaluation holds past PieceBytes.
func (m *Meter) settle() {
	m.poll()
	excess := m.kept + m.constant + resultCost*m.call.cleared + m.call.scratch - PieceBytes
	if excess <= 0 || m.ctx == nil {
		return
	}
	if m.claim == nil {
		m.turn.share()
		m.claim = mem.NewClaim(m.ctx, "a row")
	}
	err := m.claim.Resize(excess + m.env.constantBytes())
	if err == nil {
		return
	}
	if m.divisible {
		panic(ErrTooManyRows)
	}
	m.turn.noteRefusal()
	panic(errs.New(errs.Memory, "in %s, %w", m.callName(), err))
}

// release ends the evaluation. Its results are then the concern of the operator that takes them.
func (m *Meter) release() {
	if m.claim != nil {
		m.claim.Release()
	}
}

// callName drops the number that sets one of the binder's closures apart from another.
func (m *Meter) callName() string {
	if m.call.name == "" {
		return "an expression"
	}
	if at := strings.LastIndexAny(m.call.name, "@#"); at > 1 {
		return m.call.name[:at]
	}
	return m.call.name
}

func (m *Meter) argBytes() int64 {
	if m.call.argBytes == 0 {
		for _, a := range m.call.args {
			m.call.argBytes += a.StoredSize()
		}
	}
	return m.call.argBytes
}

// Call evaluates the function as a part of the evaluation that m follows.
func (s *Scalar) Call(m *Meter, args []*vector, rows int) (out *vector, err error) {
	defer errs.Recover(&err)
	m.poll()
	caller := m.call
	m.call = meteredCall{name: s.Name, args: args, allConstant: !s.Volatile && allConstant(args)}
	out, err = s.Run(m, args, rows)
	if m.call.allConstant {
		m.constant += m.call.kept
	} else {
		m.kept += m.call.kept
	}
	m.call = caller
	return out, err
}

// Eval is Call as an evaluation of its own, which takes all the rows at once.
func (s *Scalar) Eval(args []*vector, rows int) (*vector, error) {
	m := s.Env.meter(s.Name)
	defer m.release()
	return s.Call(m, args, rows)
}
