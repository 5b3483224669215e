package iceberg

import (
	"context"
	"fmt"
	"slices"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

func (c *commit) conflict(what string) error {
	return errs.New(errs.Conflict, "cannot commit to %s: another writer has %s meanwhile", c.target.name, what)
}

// checkConflicts refuses a change that would be wrong on top of what others have committed since the job began.
func (c *commit) checkConflicts(ctx context.Context) error {
	began, now := c.table, c.latest
	switch {
	case began == now:
		return nil
	case began == nil && (c.change.MustCreate || c.change.State != "" || !c.isAsPlanned(now)):
		return c.conflict("created the table")
	case began == nil:
		return c.checkFiles(ctx)
	case now == nil || now.uuid != began.uuid || now.location != began.location:
		return c.conflict("dropped, replaced or moved the table")
	case now.version != began.version:
		return c.conflict("changed its format version")
	case now.schema.ID != began.schema.ID || c.schema != began.schema && len(now.schemas) != len(began.schemas):
		return c.conflict("changed its columns")
	case now.spec.ID() != began.spec.ID() || c.spec != began.spec && len(now.specs) != len(began.specs):
		return c.conflict("changed its partitioning")
	case c.change.State != "" && now.properties[stateSnapshotKey] != began.properties[stateSnapshotKey]:
		return c.conflict("published another state")
	case now.currentID() == began.currentID():
		return nil
	case c.change.State != "":
		// A sync's state says that the table equals its source, which the other writer's rows would make untrue.
		return c.conflict("changed its rows")
	}
	return c.checkFiles(ctx)
}

// isAsPlanned reports whether a table that another writer has created is the one that this job would have.
func (p *plan) isAsPlanned(m *metadata) bool {
	sameSchema := m.schema.ID == p.schema.ID && m.schema.Equals(p.schema.Schema)
	return sameSchema && m.spec.Equals(*p.spec) && m.version == p.version && m.location == p.base.location
}

// checkFiles compares the files that the job saw with those that the table has now.
func (c *commit) checkFiles(ctx context.Context) (err error) {
	if len(c.change.Removed) == 0 && c.change.Overlaps == nil {
		return nil
	}
	var before []*lake.File
	if c.view != nil {
		before, err = c.view.files(ctx, nil)
		if err != nil {
			return err
		}
	}
	latest, err := newView(c.latest, c.latest.current, c.latest.schema, c.cache)
	if err != nil {
		return err
	}
	after, err := latest.files(ctx, nil)
	if err != nil {
		return err
	}
	seen, current := byPath(before), byPath(after)
	for _, file := range c.change.Removed {
		still := current[file.Path]
		switch {
		case still == nil:
			return c.conflict("removed " + file.Path)
		case !slices.Equal(deletesOf(still), deletesOf(file)):
			return c.conflict("deleted rows from " + file.Path)
		}
	}
	for _, file := range after {
		if seen[file.Path] == nil && c.change.Overlaps != nil && c.change.Overlaps(file) {
			return c.conflict("added " + file.Path + ", which may hold rows that this job replaces,")
		}
	}
	return nil
}

func byPath(files []*lake.File) map[string]*lake.File {
	index := make(map[string]*lake.File, len(files))
	for _, file := range files {
		index[file.Path] = file
	}
	return index
}

// deletesOf names the deletes that apply to a file, in order.
func deletesOf(file *lake.File) (names []string) {
	for _, d := range file.Entry.(*fileEntry).deletes {
		names = append(names, fmt.Sprint(d.file.FilePath(), "@", d.sequence))
	}
	for _, d := range file.Equality {
		names = append(names, d.Path)
	}
	slices.Sort(names)
	return names
}
