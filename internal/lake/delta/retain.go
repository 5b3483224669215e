package delta

import (
	"cmp"
	"context"
	"path"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

var intervalUnits = map[string]time.Duration{
	"week": 7 * 24 * time.Hour, "day": 24 * time.Hour, "hour": time.Hour, "minute": time.Minute,
	"second": time.Second, "millisecond": time.Millisecond, "microsecond": time.Microsecond,
}

// retention returns for how long the table wants its removed files kept. The property reads like "interval 2 weeks".
func (m *metadata) retention() time.Duration {
	setting := strings.ToLower(m.Configuration["delta.deletedFileRetentionDuration"])
	words := strings.Fields(strings.TrimPrefix(strings.TrimSpace(setting), "interval"))
	if len(words) == 0 {
		return lake.DefaultRetention
	}
	var total float64
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseUint(pair[0], 10, 64)
		unit := intervalUnits[strings.TrimSuffix(pair[len(pair)-1], "s")]
		if err != nil || unit == 0 {
			return lake.LongestRetention // What cannot be understood must not cost a file.
		}
		total += float64(count) * float64(unit)
	}
	return time.Duration(min(total, float64(lake.LongestRetention)))
}

// Retain implements lake.Format. Checkpoints forget removed files after the table's own period, which may be shorter
// than the one asked for. So it starts from the version that was current then, and reads every commit since.
func (format) Retain(
	ctx context.Context, access storage.Access, location string, since time.Time,
) (*lake.Retained, error) {
	t, err := openTimeline(ctx, access, location)
	if err != nil {
		return nil, err
	}
	if err := t.checkWritable(); err != nil {
		return nil, err
	}
	first, err := t.currentAt(ctx, since)
	if err != nil {
		return nil, err
	}
	start, err := t.loadExisting(ctx, new(max(first, t.first)))
	if err != nil {
		return nil, err
	}
	set, err := start.replayFiles(ctx)
	if err != nil {
		return nil, err
	}
	needed := &neededFiles{log: t.log, paths: map[string]bool{}}
	for _, a := range set.adds() {
		needed.add(a.Path, a.Vector)
	}
	for _, r := range set.tombstones {
		if r.Deleted != nil && *r.Deleted > since.UnixMilli() {
			needed.add(r.Path, r.Vector)
		}
	}
	// The first commit adds no data file that is not known by now, but it may have files of the change data feed.
	from := start.version
	if from == t.first && !t.hasFirstCommit {
		from++
	}
	err = t.eachCommit(ctx, from, t.version, func(_ int64, c commit) error {
		for _, a := range c {
			if a.Add != nil {
				needed.add(a.Add.Path, a.Add.Vector)
			} else if a.Changes != nil {
				needed.add(a.Changes.Path, nil)
			}
		}
		return nil
	})
	if err := cmp.Or(err, needed.failure); err != nil {
		return nil, err
	}
	return &lake.Retained{
		Root:   t.root,
		Period: t.metadata.retention(),
		Needs:  func(name string) bool { return !mayBeOurs(name) || needed.paths[storage.Join(t.root, name)] },
	}, nil
}

type neededFiles struct {
	log     *log
	paths   map[string]bool
	failure error
}

func (n *neededFiles) add(uri string, vector *deletionVector) {
	n.addPath(n.log.resolve(n.log.root, uri))
	n.addPath(vector.path(n.log))
}

// addPath notes a file as it is spelled and as it really lies, since the log may reach it through a link.
func (n *neededFiles) addPath(path string, err error) {
	n.failure = cmp.Or(n.failure, err)
	if path == "" {
		return
	}
	n.paths[path] = true
	if real, err := n.log.access.Canonical(path); err == nil {
		n.paths[real] = true
	}
}

// mayBeOurs reports whether a file below a table's root may be one that a commit names or was to name.
func mayBeOurs(name string) bool {
	dirs, base := path.Split(strings.TrimPrefix(name, "_change_data/"))
	for dir := range strings.SplitSeq(dirs, "/") {
		if dir != "" && storage.Hidden(dir, true) {
			return false
		}
	}
	isVector := strings.HasPrefix(base, vectorFilePrefix) && strings.HasSuffix(base, vectorFileSuffix)
	return isVector || strings.HasSuffix(base, ".parquet") && !storage.Hidden(base, false)
}
