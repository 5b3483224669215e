package delta

import (
	"cmp"
	"context"
	"errors"
	"io/fs"

	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// catchUp moves past the commits that others have won. It stops at one that is ours after all.
func (tx *transaction) catchUp(ctx context.Context) (isOurs bool, err error) {
	for {
		winner, err := tx.readCommit(ctx, tx.version)
		if errors.Is(err, fs.ErrNotExist) {
			return false, nil
		}
		if err := cmp.Or(err, ctx.Err()); err != nil {
			return false, err
		}
		if winner.info().ID == tx.job {
			return true, nil
		}
		if err := tx.rebase(winner); err != nil {
			return false, err
		}
		tx.version++
	}
}

// rebase takes note of another writer's commit, or fails if this change cannot follow it.
func (tx *transaction) rebase(winner commit) error {
	tx.noteTime(winner)
	files := newDescriber(tx.log, tx.schema)
	if tx.base != nil {
		files = newDescriber(tx.log, tx.base.schema) // whose fields Change.Overlaps knows
	}
	for _, a := range winner {
		clash, err := tx.clash(a, files)
		if err != nil {
			return err
		}
		if clash != "" {
			return tx.conflict(clash)
		}
		tx.setsProtocol = tx.setsProtocol && a.Protocol == nil
		tx.setsMetadata = tx.setsMetadata && a.Metadata == nil
		tx.noteDomain(a.Domain)
	}
	// A sync's state says that the table equals its source, which the other writer's rows would make untrue.
	if tx.change.State != "" && winner.changesRows() {
		return tx.conflict("changed the table's rows")
	}
	return nil
}

func (tx *transaction) conflict(what string) error {
	return errs.New(errs.Conflict, "another writer %s, in version %d of %s; nothing was published",
		what, tx.version, tx.root)
}

// clash says what an action of another writer has done that this change cannot follow, or returns "".
// That writer may well have made the very change to the schema that this job was going to.
func (tx *transaction) clash(a action, files *describer) (string, error) {
	switch {
	case tx.version == 0 && tx.change.MustCreate:
		return "created the table", nil
	case a.Protocol != nil && !a.Protocol.equal(tx.protocol):
		return "changed the table's protocol", nil
	case a.Metadata != nil && !a.Metadata.equivalent(tx.metadata):
		return "changed the table's schema, partitioning or properties", nil
	case a.Txn != nil && a.Txn.App == stateApp && tx.change.State != "":
		return "synced the table", nil
	case a.Remove != nil:
		path, err := tx.resolve(tx.root, a.Remove.Path)
		if tx.removed[path] {
			return "changed rows that this job replaces", nil
		}
		return "", err
	case a.Add != nil && a.Add.DataChange && tx.change.Overlaps != nil:
		file, err := files.describe(a.Add)
		if err == nil && tx.change.Overlaps(file) {
			return "added rows that this job might have to replace", nil
		}
		return "", err
	}
	return "", nil
}

func (tx *transaction) noteTime(c commit) {
	if recorded := c.info().InCommitTime; recorded != nil {
		tx.lastTime = *recorded
	}
}

func (tx *transaction) noteDomain(d *domain) {
	if d == nil || d.Name != rowTrackingDomain {
		return
	}
	if mark := gjson.Get(d.Configuration, highWaterMarkKey); mark.Exists() {
		tx.lastRowID = mark.Int()
	}
}
