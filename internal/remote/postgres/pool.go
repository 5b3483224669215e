package postgres

import (
	"context"
	"sync"
)

// maxIdleSessions is how many connections an attached database keeps between statements.
const maxIdleSessions = 2

// pool holds the connections of an attached database. It still opens new ones once it is closed, for the statements
// that had begun by then.
type pool struct {
	uri     string
	options Options

	mu     sync.Mutex
	idle   []*Session
	closed bool
}

// begin returns a session on which the SQL has started a transaction. The caller releases it.
func (p *pool) begin(ctx context.Context, sql string) (s *Session, err error) {
	for {
		s = p.takeIdle()
		isNew := s == nil
		if isNew {
			s, err = Connect(ctx, p.uri, p.options)
			if err != nil {
				return nil, err
			}
		}
		err = s.setUp(ctx, sql)
		if err == nil {
			return s, nil
		}
		s.Close()
		// The server may have ended an idle connection, so only a new one's failure counts.
		if isNew || ctx.Err() != nil {
			return nil, err
		}
	}
}

func (p *pool) takeIdle() *Session {
	p.mu.Lock()
	defer p.mu.Unlock()
	if len(p.idle) == 0 {
		return nil
	}
	s := p.idle[0]
	p.idle = p.idle[1:]
	return s
}

// release rolls back what a session has not committed, and keeps or closes it.
func (p *pool) release(s *Session) {
	if s.rollBack() != nil || s.conn.IsClosed() || !p.keep(s) {
		s.Close()
	}
}

func (p *pool) keep(s *Session) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.closed || len(p.idle) == maxIdleSessions {
		return false
	}
	p.idle = append(p.idle, s)
	return true
}

func (p *pool) close() {
	p.mu.Lock()
	p.closed = true
	p.mu.Unlock()
	for s := p.takeIdle(); s != nil; s = p.takeIdle() {
		s.Close()
	}
}

// read calls f in a read-only transaction of its own.
func (p *pool) read(ctx context.Context, f func(*Session) error) error {
	s, err := p.begin(ctx, beginReadOnly)
	if err != nil {
		return err
	}
	defer p.release(s)
	return f(s)
}

// snapshot is the state of the database that all the scans of one statement see. It is taken for the first.
//
// Its holder reads no table. If it held a lock, an ALTER TABLE could queue behind it, and a scan behind that, in a
// deadlock that the server cannot see.
type snapshot struct {
	pool *pool

	mu     sync.Mutex
	holder *Session
	name   string
}

// join returns a session on the snapshot. The caller releases it to the pool.
func (sn *snapshot) join(ctx context.Context) (*Session, error) {
	name, err := sn.export(ctx)
	if err != nil {
		return nil, err
	}
	return sn.pool.begin(ctx, beginOn(name))
}

func (sn *snapshot) export(ctx context.Context) (string, error) {
	sn.mu.Lock()
	defer sn.mu.Unlock()
	if sn.holder != nil {
		return sn.name, nil
	}
	s, err := sn.pool.begin(ctx, beginReadOnly)
	if err != nil {
		return "", err
	}
	sn.name, err = s.exportSnapshot(ctx)
	if err != nil {
		sn.pool.release(s)
		return "", err
	}
	sn.holder = s
	return sn.name, nil
}

func (sn *snapshot) close() {
	sn.mu.Lock()
	defer sn.mu.Unlock()
	if sn.holder != nil {
		sn.pool.release(sn.holder)
		sn.holder = nil
	}
}
