package pace

import (
	"context"
	"errors"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// Input is read one chunk after another. Calls of its methods never overlap.
type Input interface {
	// Next returns the next chunk as a part, or nil after the last. The share is that part's until it is closed.
	// If the share is refused with mem.ErrWait, Next returns that, and must give the same chunk when it is called again.
	Next(*Share) (source.Part, error)
	Close() error
}

// NewScan returns a scan with a part for each chunk of an input. what names the work in an error.
func NewScan(ctx context.Context, what string, in Input) source.Scan {
	return &scan{ctx: ctx, what: what, in: in, queue: mem.QueueOf(ctx)}
}

// scan reads a chunk as it hands out its part. It must not wait for memory there, since its caller may hold the part
// that has it. So if memory is short, it hands out parts that read their chunks later, each in its turn.
type scan struct {
	ctx   context.Context
	what  string
	in    Input
	queue *mem.Queue

	lastTurn chan struct{} // closed once all the parts that were handed out have read their chunks
	ended    bool          // belongs to whoever has the turn
}

func (s *scan) Close() error { return s.in.Close() }

func (s *scan) Next() (source.Part, error) {
	p := &part{scan: s, share: NewShare(s.ctx, s.queue, s.what)}
	if s.hasTurn() {
		if handled, err := p.readNow(); handled && p.chunk == nil {
			return nil, err
		}
	}
	if p.chunk == nil {
		p.after = s.lastTurn
		p.turn = make(chan struct{})
		s.lastTurn = p.turn
	}
	return p, nil
}

func (s *scan) hasTurn() bool {
	if s.lastTurn == nil {
		return true
	}
	select {
	case <-s.lastTurn:
		return true
	default:
		return false
	}
}

func (s *scan) read(share *Share) (source.Part, error) {
	if err := s.ctx.Err(); err != nil || s.ended {
		return nil, err
	}
	s.ended = true // and stays so after an error or a panic
	chunk, err := s.in.Next(share)
	s.ended = chunk == nil && !errors.Is(err, mem.ErrWait)
	return chunk, err
}

// part is a chunk and its share.
type part struct {
	scan  *scan
	share *Share
	chunk source.Part // nil before it is read, and if the input had ended

	// These are set while the chunk is still to be read.
	after chan struct{} // the turn of the part before, or nil
	turn  chan struct{}
}

// readNow reads the chunk, unless that would have to wait. The part is closed if there is no chunk.
func (p *part) readNow() (handled bool, err error) {
	mustWait := false
	defer func() {
		p.share.cannotWait = false
		if p.chunk == nil && !mustWait {
			p.share.Close()
		}
	}()
	p.share.cannotWait = true
	p.chunk, err = p.scan.read(p.share)
	mustWait = errors.Is(err, mem.ErrWait)
	return !mustWait, err
}

func (p *part) readInTurn() (err error) {
	if p.after != nil {
		select {
		case <-p.after:
		case <-p.scan.ctx.Done():
			return p.scan.ctx.Err()
		}
	}
	defer close(p.turn)
	p.after, p.turn = nil, nil
	p.chunk, err = p.scan.read(p.share)
	return err
}

func (p *part) Next() (*column.Batch, error) {
	if p.turn != nil {
		if err := p.readInTurn(); err != nil {
			return nil, err
		}
	}
	if p.chunk == nil {
		return nil, nil
	}
	return p.chunk.Next()
}

func (p *part) Close() {
	defer p.share.Close()
	if p.chunk != nil {
		p.chunk.Close()
	}
	if p.turn != nil { // It was never read, and the part before it may still be reading.
		go passOn(p.after, p.turn)
		p.turn = nil
	}
}

func passOn(after, turn chan struct{}) {
	if after != nil {
		<-after
	}
	close(turn)
}
