package iceberg

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"strconv"
	"time"

	ice "github.com/apache/iceberg-go"

	"github.com/ursusbridge/ursusbridge/internal/base/detach"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// home knows which of a table's metadata files is current, and replaces it in one step. It serves one job.
type home interface {
	// load returns the current metadata, or nil if there is no table. It may return known, if that is still current.
	load(ctx context.Context, known *metadata) (*metadata, error)
	// stage returns blank metadata with the location of a new table, which does not exist until the first swap.
	stage(ctx context.Context, p *plan) (*metadata, error)
	// swap publishes an update, or returns errLostRace if the table has moved on from base. After
	// storage.ErrPublished it has happened, and after storage.ErrUncertain it may have, or may yet.
	swap(ctx context.Context, base *metadata, u *update) error
	// finish follows a swap that is known to have happened.
	finish(ctx context.Context) error
}

var errLostRace = errors.New("the commit was turned down")

func mayHaveHappened(err error) bool {
	return errors.Is(err, storage.ErrPublished) || errors.Is(err, storage.ErrUncertain)
}

// notCommitted keeps the failed write of a side file from being taken for the outcome of the commit.
func notCommitted(err error) error {
	if mayHaveHappened(err) {
		return errs.New(errs.IO, "the store did not confirm the write of one of the table's metadata files")
	}
	return err
}

// target is a table as it was when a job began.
type target struct {
	home  home
	name  string    // for messages
	table *metadata // nil if there is none yet
	view  *view
	// declaresNulls gives a new or overwritten table the source's NOT NULL, as CREATE TABLE must.
	declaresNulls bool
}

func openTarget(ctx context.Context, h home, name string) (_ *target, err error) {
	t := &target{home: h, name: name}
	t.table, err = h.load(ctx, nil)
	if t.table == nil || err != nil {
		return t, err
	}
	t.view, err = newView(t.table, t.table.current, t.table.schema, &manifestCache{})
	return t, err
}

// Snapshot implements lake.Target.
func (t *target) Snapshot() *lake.Snapshot {
	if t.table == nil {
		return nil
	}
	return t.view.lakeSnapshot()
}

// The table's properties that hold a lake.State, and the ID of the snapshot that set it.
const (
	stateKey         = "ursus.state"
	stateSnapshotKey = "ursus.state.snapshot-id"
)

// State implements lake.Target.
func (t *target) State(context.Context) (lake.State, error) {
	if t.table == nil || t.table.properties[stateKey] == "" {
		return lake.State{}, nil
	}
	setBy := t.table.properties.GetInt64(stateSnapshotKey, noSnapshot)
	// A compaction, which is called a replace, changes no rows. The limit is for a damaged history with a cycle.
	const mostCompactions = 100
	s := t.table.current
	for range mostCompactions {
		if s != nil && s.ID != setBy && s.Summary[operationKey] == "replace" && s.ParentID != nil {
			s = t.table.snapshot(*s.ParentID)
		}
	}
	isFresh := s != nil && s.ID == setBy && (s.SchemaID == nil || *s.SchemaID == t.table.schema.ID)
	return lake.State{Text: t.table.properties[stateKey], Stale: !isFresh}, nil
}

// Each lost race means that another writer has committed, so many attempts are allowed. Unanswered ones are few,
// and so are those that are turned down while the table stands still.
const (
	maxAttempts   = 200
	maxStalled    = 10
	maxUnanswered = 3
	firstPause    = 10 * time.Millisecond
	longestPause  = time.Second
)

// commit is one call of Commit.
type commit struct {
	*target
	*producer
	latest *metadata
	pace   detach.Pace // of the looks at the table

	// doubt is the failure of an attempt that may have happened, and doubtedParent the snapshot that it built on.
	// The doubt ends once the table has that attempt's snapshot, or has moved on without it.
	doubt         error
	doubtedParent int64
	unanswered    int

	// refusal is why the last attempt was turned down, if it was. stalled counts those since the table last changed.
	refusal error
	stalled int
}

// Commit implements lake.Target.
func (t *target) Commit(ctx context.Context, change lake.Change) error {
	cache := &manifestCache{}
	if t.view != nil {
		cache = t.view.cache
	}
	c := &commit{target: t, producer: newProducer(change, cache), latest: t.table}
	published, err := c.run(ctx)
	if published == nil && c.doubt != nil {
		return c.doubt
	}
	c.discard(ctx, published)
	if published == nil {
		return err
	}
	return cmp.Or(err, t.home.finish(detach.Context(ctx)))
}

// run returns the snapshot that was published, or nil.
func (c *commit) run(ctx context.Context) (*snapshot, error) {
	if err := c.writeAdded(ctx); err != nil {
		return nil, err
	}
	for attempt := 0; ; attempt++ {
		before := c.latest
		if published, err := c.look(ctx); published != nil || err != nil {
			return published, err
		}
		if err := c.checkProgress(before); err != nil {
			return nil, err
		}
		if attempt == maxAttempts || c.unanswered == maxUnanswered {
			return nil, errs.New(errs.Conflict, "other writers kept committing to %s first", c.target.name)
		}
		s, err := c.try(ctx, attempt)
		switch {
		case err == nil || errors.Is(err, storage.ErrPublished):
			return s, err
		case errors.Is(err, storage.ErrUncertain):
			c.doubt = err
			c.doubtedParent = c.latest.currentID()
			c.unanswered++
		case errors.Is(err, errLostRace):
			c.refusal = err
		default:
			return nil, err
		}
		// A cancellation only shortens the pause, since the next step may have a doubt to settle.
		storage.Pause(ctx, rand.N(min(firstPause<<min(attempt, 10), longestPause)))
	}
}

// checkProgress gives up on a commit that keeps being turned down for another reason than a race.
func (c *commit) checkProgress(before *metadata) error {
	refusal := c.refusal
	c.refusal = nil
	if refusal == nil || !isSameVersion(before, c.latest) {
		c.stalled = 0
		return nil
	}
	c.stalled++
	if c.stalled < maxStalled {
		return nil
	}
	return errs.New(errs.Conflict, "cannot commit to %s, though no other writer has changed it: %w",
		c.target.name, refusal)
}

func isSameVersion(a, b *metadata) bool {
	if a == nil || b == nil {
		return a == b
	}
	return a.path == b.path && a.lastUpdated == b.lastUpdated
}

// look fetches the current metadata. It returns our snapshot, if an attempt that seemed to fail has published it.
func (c *commit) look(ctx context.Context) (_ *snapshot, err error) {
	if c.doubt != nil {
		ctx = detach.Context(ctx) // Even a cancelled job would like to learn what became of its commit.
	}
	start := time.Now()
	err = c.pace.Do(ctx, 0, func(ctx context.Context) (err error) {
		c.latest, err = c.home.load(ctx, c.latest)
		return err
	})
	c.pace.Answered(time.Since(start))
	if c.latest == nil || c.latest == c.table || err != nil {
		return nil, err
	}
	published := c.latest.snapshot(c.snapshotID)
	if c.latest.currentID() != c.doubtedParent {
		c.doubt = nil
	}
	return published, nil
}

// try makes one attempt on the latest metadata.
func (c *commit) try(ctx context.Context, attempt int) (*snapshot, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	if err := c.checkConflicts(ctx); err != nil {
		return nil, err
	}
	base := c.latest
	if base == nil {
		base = c.base
	}
	s, err := c.produce(ctx, base, attempt)
	if err != nil {
		return nil, err
	}
	u := &update{plan: c.plan, snapshot: s}
	if c.change.State != "" {
		u.properties = ice.Properties{stateKey: c.change.State, stateSnapshotKey: strconv.FormatInt(s.ID, 10)}
	}
	return s, c.home.swap(ctx, base, u)
}
