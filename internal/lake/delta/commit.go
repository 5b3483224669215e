package delta

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/notice"
	"github.com/ursusbridge/ursusbridge/internal/base/version"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	// maxAttempts bounds a job that keeps losing. Each loss is another writer's commit.
	maxAttempts = 1000
	// maxPause is the longest of the random waits that keep writers from racing in step.
	maxPause = 50 * time.Millisecond

	rowTrackingDomain = "delta.rowTracking"
	highWaterMarkKey  = "rowIdHighWaterMark"
)

// transaction is a change on its way into the log.
type transaction struct {
	*target
	*plan
	change  lake.Change
	adds    []*add
	removed map[string]bool // the paths of change.Removed

	// These move on with each commit that another writer wins.
	version                    int64 // the one to try next
	setsProtocol, setsMetadata bool
	lastTime                   int64 // the time that the commit before records, if it records one
	lastRowID                  int64
}

func (t *target) Commit(ctx context.Context, c lake.Change) error {
	tx, err := t.begin(ctx, c)
	if err != nil {
		return err
	}
	if err := tx.publish(ctx); err != nil {
		return err
	}
	if t.base == nil || !t.base.checkpointDue(tx.version) {
		return nil
	}
	// The rows are published, and the next commit tries again, so this is no failure of the job.
	if err := t.writeCheckpoint(ctx, tx.version); err != nil {
		notice.Receiver(ctx)(fmt.Sprintf("version %d of %s is committed, but has no checkpoint: %v", tx.version, t.root, err))
	}
	return nil
}

func (t *target) begin(ctx context.Context, c lake.Change) (*transaction, error) {
	tx := &transaction{target: t, plan: c.Layout.Plan.(*plan), change: c, removed: map[string]bool{}, lastRowID: -1}
	for _, file := range c.Removed {
		tx.removed[file.Path] = true
	}
	if err := tx.describeAdded(); err != nil {
		return nil, err
	}
	tx.setsProtocol = t.base == nil || tx.protocol != t.base.protocol
	tx.setsMetadata = t.base == nil || tx.metadata != t.base.metadata
	if t.base == nil {
		return tx, nil
	}
	tx.version = t.base.version + 1
	tx.noteDomain(t.base.domains[rowTrackingDomain])
	if t.base.recordsTimes(t.base.version) {
		before, err := t.readCommit(ctx, t.base.version)
		if err != nil {
			return nil, err
		}
		tx.noteTime(before)
	}
	return tx, t.checkSameTable(ctx)
}

// checkSameTable makes sure that the table has not been dropped, or replaced by another, since the job began.
// The next version's name would then be free, but a commit there would follow nothing.
func (t *target) checkSameTable(ctx context.Context) error {
	now, _, err := t.store.Stat(ctx, t.base.last.Path)
	if err == nil && now.Version == t.base.last.Version {
		return nil
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	same, err := t.load(ctx, &t.base.version)
	if err != nil && errs.KindOf(err) != errs.NotFound {
		return err
	}
	if same == nil || same.metadata.ID != t.base.metadata.ID {
		return errs.New(errs.Conflict, "%s no longer has version %d, on which this job began", t.root, t.base.version)
	}
	return nil
}

func (tx *transaction) describeAdded() error {
	indexed := tx.schema.indexed(tx.metadata)
	for _, file := range tx.change.Added {
		stats, err := encodeStats(file, indexed)
		if err != nil {
			return err
		}
		a := &add{
			Path:            escapePath(file.Name),
			PartitionValues: map[string]*string{},
			Size:            file.Size,
			Modified:        time.Now().UnixMilli(),
			DataChange:      true,
			Stats:           stats,
		}
		for i, f := range tx.schema.partition {
			a.PartitionValues[physicalName(f)] = formatPartitionValue(file.Partition[i])
		}
		tx.adds = append(tx.adds, a)
	}
	return nil
}

// unescaped restores the characters that have their usual meaning in a path, and spells a space as URIs do.
var unescaped = strings.NewReplacer("%2F", "/", "%3D", "=", "+", "%20")

func escapePath(name string) string { return unescaped.Replace(url.QueryEscape(name)) }

// publish creates the next commit. It is conditional, because no commit's file is ever replaced.
func (tx *transaction) publish(ctx context.Context) error {
	for attempt := range maxAttempts {
		data, err := tx.encode()
		if err != nil {
			return err
		}
		err = tx.store.PutIfAbsent(ctx, tx.commitPath(tx.version), data)
		if !errors.Is(err, storage.ErrTaken) {
			return err
		}
		storage.Pause(ctx, rand.N(min(time.Duration(attempt+1)*time.Millisecond, maxPause)))
		isOurs, err := tx.catchUp(ctx)
		if isOurs || err != nil {
			return err
		}
	}
	return errs.New(errs.Conflict, "other writers keep committing to %s first", tx.root)
}

// encode returns the commit for the version that is to be tried.
func (tx *transaction) encode() ([]byte, error) {
	now := time.Now().UnixMilli()
	actions := commit{{}} // The commitInfo comes first.
	if tx.setsProtocol {
		actions = append(actions, action{Protocol: tx.protocol})
	}
	if tx.setsMetadata {
		actions = append(actions, action{Metadata: tx.metadata})
	}
	if tx.change.State != "" {
		actions = append(actions, action{Txn: &txn{App: stateApp, Version: tx.version, Updated: &now}})
	}
	if tx.tracksRows() {
		actions = append(actions, action{Domain: tx.assignRowIDs()})
	}
	for _, file := range tx.change.Removed {
		actions = append(actions, action{Remove: file.Entry.(*add).removal(now)})
	}
	for _, a := range tx.adds {
		actions = append(actions, action{Add: a})
	}
	info := tx.info(now)
	info.Actions = len(actions)
	var err error
	actions[0].Info, err = json.Marshal(info)
	if err != nil {
		return nil, err
	}
	return actions.encode()
}

func (a *add) removal(now int64) *remove {
	return &remove{
		Path:            a.Path,
		Deleted:         &now,
		DataChange:      true,
		Extended:        new(true),
		PartitionValues: cloneOrEmpty(a.PartitionValues),
		Size:            &a.Size,
		Vector:          a.Vector,
		BaseRowID:       a.BaseRowID,
		RowVersion:      a.RowVersion,
	}
}

func (tx *transaction) tracksRows() bool {
	return tx.protocol.supports(rowTracking) && !tx.metadata.isOn("delta.rowTrackingSuspended")
}

// assignRowIDs numbers the new rows from the table's high water mark on, and returns the new mark.
func (tx *transaction) assignRowIDs() *domain {
	last := tx.lastRowID
	for i, a := range tx.adds {
		a.BaseRowID = new(last + 1)
		a.RowVersion = new(tx.version)
		last += tx.change.Added[i].Rows
	}
	return &domain{Name: rowTrackingDomain, Configuration: fmt.Sprintf(`{%q:%d}`, highWaterMarkKey, last)}
}

func (tx *transaction) info(now int64) commitInfo {
	var rows, bytes int64
	for _, file := range tx.change.Added {
		rows += file.Rows
		bytes += file.Size
	}
	partitionBy, _ := json.Marshal(tx.metadata.PartitionColumns) // Strings always encode.
	info := commitInfo{
		Time:       now,
		Operation:  "WRITE",
		Parameters: map[string]string{"mode": "Overwrite", "partitionBy": string(partitionBy)},
		Isolation:  "Serializable",
		Metrics: map[string]string{
			"numFiles":       strconv.Itoa(len(tx.adds)),
			"numOutputRows":  strconv.FormatInt(rows, 10),
			"numOutputBytes": strconv.FormatInt(bytes, 10),
		},
		Engine: "ursusbridge/" + version.Number,
		ID:     tx.job,
		State:  tx.change.State,
	}
	switch tx.change.Operation {
	case lake.Append:
		info.Parameters["mode"] = "Append"
		info.BlindAppend = true
	case lake.Upsert:
		info.Operation = "MERGE"
		info.Parameters = map[string]string{}
	}
	if tx.base != nil {
		info.ReadVersion = &tx.base.version
		if tx.base.recordsTimes(tx.version) {
			info.InCommitTime = new(max(now, tx.lastTime+1))
		}
	}
	if tx.tracksRows() { // The rows that an upsert copies get new ids.
		info.Tags = map[string]string{"delta.rowTracking.preserved": strconv.FormatBool(tx.change.Operation != lake.Upsert)}
	}
	return info
}
