package postgres

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// The pause before a check starts at the server's own deadlock_timeout, and doubles for as long as no rows move.
const (
	firstCheckAfter = time.Second
	longestPause    = 30 * time.Second
)

var errDeadlock = errs.New(errs.Conflict, "deadlock in PostgreSQL: one of the statement's connections waits for a "+
	"lock that another holds, as when an ALTER TABLE is queued between them: run the statement again")

// watchdog ends the deadlocks that run through the sessions of one statement, which the server cannot see.
//
// For example, one scan holds a table's lock, an ALTER TABLE queues behind it, and a second scan behind that. The first
// scan cannot end, since we take no more of its rows until the second has started.
//
// The zero value is ready for use. It runs only while it has two sessions or more.
type watchdog struct {
	moved atomic.Bool // A scan has received rows since the last check.

	mu       sync.Mutex
	sessions map[*Session]watched
	stop     context.CancelFunc // nil while it is not running
}

// watched is what a check needs of a session, which is busy on another goroutine.
type watched struct {
	server  string
	pid     string
	connect func(context.Context) (*Session, error)
	cancel  context.CancelCauseFunc
}

// add watches a session that has begun a transaction, until remove. After a deadlock it calls cancel.
func (w *watchdog) add(s *Session, cancel context.CancelCauseFunc) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.sessions == nil {
		w.sessions = map[*Session]watched{}
	}
	w.sessions[s] = watched{
		server:  s.conn.Conn().RemoteAddr().String(),
		pid:     s.pid,
		connect: s.another,
		cancel:  cancel,
	}
	if len(w.sessions) > 1 && w.stop == nil {
		ctx, stop := context.WithCancel(context.Background())
		w.stop = stop
		go w.run(ctx)
	}
}

func (w *watchdog) remove(s *Session) {
	w.mu.Lock()
	defer w.mu.Unlock()
	delete(w.sessions, s)
	if len(w.sessions) < 2 && w.stop != nil {
		w.stop()
		w.stop = nil
	}
}

func (w *watchdog) run(ctx context.Context) {
	pause := firstCheckAfter
	for {
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if w.moved.Swap(false) {
			pause = firstCheckAfter
			continue
		}
		w.check(ctx)
		pause = min(2*pause, longestPause)
	}
}

// check cancels the work of all the sessions if those on any one server are in a deadlock.
func (w *watchdog) check(ctx context.Context) {
	w.mu.Lock()
	all := slices.Collect(maps.Values(w.sessions))
	w.mu.Unlock()
	byServer := map[string][]watched{}
	for _, s := range all {
		byServer[s.server] = append(byServer[s.server], s)
	}
	for _, sessions := range byServer {
		// A failure, as at a limit on connections, leaves the question to the next check.
		deadlocked, _ := areDeadlocked(ctx, sessions)
		if deadlocked && !w.moved.Load() {
			for _, s := range all {
				s.cancel(errDeadlock)
			}
		}
	}
}

// findDeadlock gives a row if one of the processes in $1 is blocked, directly or through others, by one of them that
// is waiting for us. A process has no state if the role may not see it, as after SET ROLE.
const findDeadlock = `
	WITH RECURSIVE blockers(pid) AS (
		SELECT pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)) FROM pg_catalog.unnest($1::int[]) ours(pid)
		UNION
		SELECT pg_catalog.unnest(pg_catalog.pg_blocking_pids(pid)) FROM blockers)
	SELECT 'found' FROM blockers JOIN pg_catalog.pg_stat_activity USING (pid)
	WHERE pid = ANY ($1::int[]) AND (wait_event_type = 'Client' OR state IS NULL)`

// areDeadlocked asks the server of some sessions, on a connection of its own.
func areDeadlocked(ctx context.Context, sessions []watched) (_ bool, err error) {
	defer errs.Recover(&err)
	if len(sessions) < 2 {
		return false, nil
	}
	ctx, cancel := context.WithTimeout(ctx, longestPause)
	defer cancel()
	s, err := sessions[0].connect(ctx)
	if err != nil {
		return false, err
	}
	defer s.Close()
	pids := make([]string, len(sessions))
	for i, session := range sessions {
		pids[i] = session.pid
	}
	found, err := s.fetchValue(ctx, findDeadlock, "{"+strings.Join(pids, ",")+"}")
	return found != "", err
}
