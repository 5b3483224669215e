package iceberg

import (
	"context"
	"errors"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	ice "github.com/apache/iceberg-go"
	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// Retain implements lake.Format.
func (format) Retain(
	ctx context.Context, access storage.Access, location string, since time.Time,
) (*lake.Retained, error) {
	if isMetadataFile(location) {
		return nil, errs.New(errs.Invalid, "a vacuum takes a table's directory, since %s may not be current", location)
	}
	d, err := newDirectory(access, location)
	if err != nil {
		return nil, err
	}
	m, err := d.load(ctx, nil)
	switch {
	case err != nil:
		return nil, err
	case m == nil:
		return nil, errs.New(errs.NotFound, "%s is no Iceberg table: it has no metadata file", location)
	case !m.properties.GetBool("gc.enabled", true):
		return nil, errs.New(errs.Unsupported, "%s has gc.enabled=false, so other tables may share its files", location)
	}
	kept, expired, err := m.splitHistory(since.UnixMilli())
	if err != nil {
		return nil, err
	}
	needed := &neededFiles{table: m, root: d.root, names: map[string]bool{}}
	if err := needed.addSnapshots(ctx, kept); err != nil {
		return nil, err
	}
	needed.addListed(expired)
	expire := func(ctx context.Context) error { return d.expire(ctx, m, expired) }
	millis := m.properties.GetInt64("history.expire.max-snapshot-age-ms", 0)
	period := time.Duration(min(millis, lake.LongestRetention.Milliseconds())) * time.Millisecond
	return &lake.Retained{Root: d.root, Needs: needed.has, Period: period, Expire: expire}, nil
}

// splitHistory keeps the snapshots that were made or were current at or after a time, and those that a branch or a tag
// holds on to.
func (m *metadata) splitHistory(since int64) (kept []*snapshot, expired map[int64]bool, err error) {
	snapshots, log, err := m.history()
	if err != nil {
		return nil, nil, err
	}
	keep := map[int64]bool{m.currentID(): true}
	for i, entry := range log {
		if i+1 == len(log) || log[i+1].Timestamp >= since {
			keep[entry.SnapshotID] = true
		}
	}
	byID := map[int64]*snapshot{}
	for i := range snapshots {
		byID[snapshots[i].ID] = &snapshots[i]
	}
	refs, _ := m.refs() // They were decoded when the file was parsed.
	for _, r := range refs {
		m.keepAncestors(r, byID, since, keep)
	}
	expired = map[int64]bool{}
	for i, s := range snapshots {
		if keep[s.ID] || s.Timestamp >= since {
			kept = append(kept, &snapshots[i])
		} else {
			expired[s.ID] = true
		}
	}
	return kept, expired, nil
}

// keepAncestors marks the snapshot of a tag, or those that a branch has had since a time or asks to keep.
func (m *metadata) keepAncestors(r ref, byID map[int64]*snapshot, since int64, keep map[int64]bool) {
	atLeast := m.properties.GetInt("history.expire.min-snapshots-to-keep", 1)
	if r.MinToKeep != nil {
		atLeast = *r.MinToKeep
	}
	if r.MaxAge != nil {
		since = min(since, time.Now().UnixMilli()-*r.MaxAge)
	}
	s := byID[r.SnapshotID]
	for count := 1; s != nil && count <= len(byID); count++ {
		keep[s.ID] = true
		if r.Type == "tag" || s.ParentID == nil || s.Timestamp < since && count >= atLeast {
			return
		}
		s = byID[*s.ParentID]
	}
}

// expire commits metadata without some snapshots, so that no engine looks for their files.
func (d *directory) expire(ctx context.Context, m *metadata, expired map[int64]bool) error {
	if len(expired) == 0 {
		return nil
	}
	err := d.swap(ctx, m, &update{expired: expired})
	if errors.Is(err, errLostRace) {
		return errs.New(errs.Conflict, "another writer has committed to %s meanwhile, so nothing was removed", d.root)
	}
	if err != nil {
		return notCommitted(err)
	}
	return d.finish(ctx)
}

// neededFiles collects the files below a table's root that a vacuum must keep.
type neededFiles struct {
	table *metadata
	root  string
	names map[string]bool
}

func (n *neededFiles) add(file string) {
	if name, isBelow := strings.CutPrefix(plainPath(file), plainPath(n.table.location)+"/"); isBelow {
		n.names[name] = true
		n.names[path.Clean("/" + name)[1:]] = true
		return
	}
	// Any other spelling, as through a link, may lead below the root too.
	if canonical, err := n.table.access.Canonical(plainPath(file)); err == nil {
		n.names[strings.TrimPrefix(filepath.ToSlash(canonical), n.root+"/")] = true
	}
}

func (n *neededFiles) addSnapshots(ctx context.Context, snapshots []*snapshot) error {
	seen := map[string]bool{}
	for _, s := range snapshots {
		n.add(s.ManifestList)
		list, err := n.table.manifestsOf(ctx, s)
		if err != nil {
			return err
		}
		var unseen []ice.ManifestFile
		for _, manifest := range list {
			if !seen[manifest.FilePath()] {
				seen[manifest.FilePath()] = true
				n.add(manifest.FilePath())
				unseen = append(unseen, manifest)
			}
		}
		byManifest, err := new(manifestCache).read(ctx, n.table, unseen)
		if err != nil {
			return err
		}
		for _, entries := range byManifest {
			for _, entry := range entries {
				n.add(entry.DataFile().FilePath())
			}
		}
	}
	return nil
}

// addListed adds the files of statistics that stay, and the earlier metadata files.
func (n *neededFiles) addListed(expired map[int64]bool) {
	for _, key := range []string{"statistics", "partition-statistics"} {
		for _, listed := range gjson.Parse(n.table.doc.get(key)).Array() {
			if !expired[listed.Get("snapshot-id").Int()] {
				n.add(listed.Get("statistics-path").Str)
			}
		}
	}
	for _, listed := range gjson.Parse(n.table.doc.get("metadata-log")).Array() {
		n.add(listed.Get("metadata-file").Str)
	}
}

// removable matches the kinds of file that writers leave in a table. A vacuum touches no other.
var removable = regexp.MustCompile(`^(data/(.*/)?[^./_][^/]*\.(parquet|avro|orc|puffin)` +
	`|metadata/[^./][^/]*\.(avro|stats|puffin|parquet|metadata\.json(\.gz)?))$`)

// has implements lake.Retained.Needs.
func (n *neededFiles) has(name string) bool {
	// Hadoop's checksum of a file goes with that file.
	dir, base := path.Split(name)
	if checked, isChecksum := strings.CutSuffix(base, ".crc"); isChecksum && strings.HasPrefix(base, ".") {
		name = dir + strings.TrimPrefix(checked, ".")
	}
	isCurrentOrNewer := isMetadataFile(name) && versionOf(name) >= versionOf(n.table.path)
	return n.names[name] || isCurrentOrNewer || !removable.MatchString(name)
}
