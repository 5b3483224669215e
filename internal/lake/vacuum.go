package lake

import (
	"cmp"
	"context"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	// DefaultRetention is for how long a vacuum keeps old versions readable, unless the table asks for longer.
	DefaultRetention = 7 * 24 * time.Hour
	// LongestRetention stands for any longer period, which a time.Duration may not hold.
	LongestRetention = 100 * 365 * 24 * time.Hour
)

// Garbage is the files of a table that no version within the retention period needs.
type Garbage struct {
	Root      string
	Retention time.Duration
	Files     []storage.Entry

	store  storage.Store
	expire func(context.Context) error
}

// FindGarbage changes nothing. A nil retention stands for the default. A file that was written within the period is
// never garbage, because a job that is still running may be about to commit it.
func FindGarbage(
	ctx context.Context, format Format, access storage.Access, location string, retention *time.Duration,
) (*Garbage, error) {
	now := time.Now()
	g := &Garbage{Retention: *cmp.Or(retention, new(DefaultRetention))}
	kept, err := format.Retain(ctx, access, location, now.Add(-g.Retention))
	if err != nil {
		return nil, err
	}
	if retention == nil {
		g.Retention = max(g.Retention, kept.Period)
	}
	g.Root = kept.Root
	g.store, err = access.StoreOf(g.Root)
	if err != nil {
		return nil, err
	}
	listed, err := g.store.ListFiles(ctx, g.Root, "")
	if err != nil {
		return nil, err
	}
	// A listing takes time, and a commit may meanwhile have brought an old file back.
	since := now.Add(-g.Retention)
	kept, err = format.Retain(ctx, access, location, since)
	if err != nil {
		return nil, err
	}
	g.expire = kept.Expire
	base := storage.Join(g.Root, "")
	others := innerTables(base, listed)
	for _, file := range listed {
		name := strings.TrimPrefix(file.Path, base)
		if file.Modified.Before(since) && !kept.Needs(name) && !liesIn(others, name) {
			g.Files = append(g.Files, file)
		}
	}
	return g, nil
}

// innerTables returns the directories below base that are the roots of other tables.
func innerTables(base string, files []storage.Entry) map[string]bool {
	roots := map[string]bool{}
	for _, file := range files {
		// The path is made relative, so that no directory above base is looked at. This table itself has the root ".".
		if inner := storage.TableMarkedBy("./" + strings.TrimPrefix(file.Path, base)); inner != nil && inner.Root != "." {
			roots[path.Clean(inner.Root)] = true
		}
	}
	return roots
}

func liesIn(dirs map[string]bool, name string) bool {
	for dir := path.Dir(name); dir != "." && dir != "/"; dir = path.Dir(dir) {
		if dirs[dir] {
			return true
		}
	}
	return false
}

// Remove deletes the files, and the directories that they leave empty.
func (g *Garbage) Remove(ctx context.Context) error {
	if g.expire != nil {
		if err := g.expire(ctx); err != nil {
			return err
		}
	}
	base := storage.Join(g.Root, "")
	var paths []string
	dirs := map[string]bool{}
	for _, file := range g.Files {
		paths = append(paths, file.Path)
		for dir := path.Dir(strings.TrimPrefix(file.Path, base)); dir != "." && dir != "/"; dir = path.Dir(dir) {
			dirs[base+dir+"/"] = true
		}
	}
	innerFirst := slices.Sorted(maps.Keys(dirs))
	slices.Reverse(innerFirst)
	return g.store.Remove(ctx, append(paths, innerFirst...))
}
