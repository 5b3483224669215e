package delta

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

const (
	logDir             = "_delta_log/"
	lastCheckpointName = "_last_checkpoint"
	classicCheckpoint  = ".checkpoint.parquet" // after the version
	// noVersion stands for a version that there is none of.
	noVersion = int64(-1)
)

// log is the way to one table's files.
type log struct {
	access storage.Access
	store  storage.Store
	root   string // canonical, with no slash at its end
}

func openLog(access storage.Access, location string) (*log, error) {
	store, err := access.StoreOf(location)
	if err != nil {
		return nil, err
	}
	root, err := store.Canonical(location)
	return &log{access: access, store: store, root: strings.TrimSuffix(root, "/")}, err
}

// path returns where a file of the log lies.
func (l *log) path(name string) string { return l.root + "/" + logDir + name }

func padded(version int64) string { return fmt.Sprintf("%020d", version) }

func (l *log) commitPath(version int64) string { return l.path(padded(version) + ".json") }

// listing is the files of a log, from some version on.
type listing struct {
	commits     map[int64]storage.Entry
	checkpoints map[int64][]storage.Entry // one whole checkpoint for each version that has any
	checksums   map[int64]storage.Entry
	// newest is the highest version that any file's name has. A checksum thus gives away a last commit that is lost.
	newest int64
}

var (
	logFileName = regexp.MustCompile(`^([0-9]{20})\.(json|crc|checkpoint\.(.+))$`)
	// These match what follows the word checkpoint.
	wholeCheckpoint = regexp.MustCompile(`^(parquet|[0-9a-fA-F-]{36}\.(json|parquet))$`)
	checkpointPart  = regexp.MustCompile(`^[0-9]{10}\.([0-9]{10})\.parquet$`)
)

// list lists the files of the versions from one on. Compacted commits are passed over, since they only repeat others.
func (l *log) list(ctx context.Context, from int64) (*listing, error) {
	entries, err := l.store.ListFiles(ctx, l.path(""), padded(from))
	if err != nil {
		return nil, err
	}
	found := &listing{
		commits:     map[int64]storage.Entry{},
		checkpoints: map[int64][]storage.Entry{},
		checksums:   map[int64]storage.Entry{},
		newest:      noVersion,
	}
	parts := map[[2]int64][]storage.Entry{} // by the version and the number of parts
	for _, entry := range entries {
		match := logFileName.FindStringSubmatch(strings.TrimPrefix(entry.Path, storage.Join(l.path(""), "")))
		if match == nil {
			continue
		}
		version, err := strconv.ParseInt(match[1], 10, 64)
		if err != nil {
			continue
		}
		part := checkpointPart.FindStringSubmatch(match[3])
		switch {
		case match[2] == "json":
			found.commits[version] = entry
		case match[2] == "crc":
			found.checksums[version] = entry
		case wholeCheckpoint.MatchString(match[3]):
			found.checkpoints[version] = []storage.Entry{entry}
		case part != nil:
			count, _ := strconv.ParseInt(part[1], 10, 64) // Ten digits always fit.
			set := [2]int64{version, count}
			parts[set] = append(parts[set], entry)
			if int64(len(parts[set])) == count {
				found.checkpoints[version] = parts[set]
			}
		default:
			continue
		}
		found.newest = max(found.newest, version)
	}
	return found, nil
}

// oldest returns the first version that can still be put together.
func (found *listing) oldest() int64 {
	if _, ok := found.commits[0]; ok || len(found.checkpoints) == 0 {
		return 0
	}
	return slices.Min(slices.Collect(maps.Keys(found.checkpoints)))
}

// segment is the files that make up one version.
type segment struct {
	version      int64
	checkpointed int64 // the version of the checkpoint, or noVersion
	checkpoint   []storage.Entry
	checksum     string        // the path of the version's checksum file, if it has one
	last         storage.Entry // the file that has the version itself
	jsonBytes    int64         // of the files that are in JSON
}

// errGap marks a log that lacks a commit.
var errGap = errors.New("is missing, though the log goes on after it")

func (l *log) segmentOf(found *listing, version int64) (*segment, error) {
	s := &segment{version: version, checkpointed: noVersion, checksum: found.checksums[version].Path}
	for at, files := range found.checkpoints {
		if s.checkpointed < at && at <= version {
			s.checkpointed = at
			s.checkpoint = files
			s.last = files[0]
		}
	}
	if len(s.checkpoint) > 0 && isJSON(s.last.Path) {
		s.jsonBytes = s.last.Size
	}
	for at := s.checkpointed + 1; at <= version; at++ {
		entry, ok := found.commits[at]
		if !ok {
			return nil, errs.New(errs.Data, "%s %w", l.commitPath(at), errGap)
		}
		s.last = entry
		s.jsonBytes += entry.Size
	}
	return s, nil
}

// lastCheckpoint is the file that saves listing a whole log.
type lastCheckpoint struct {
	Version int64 `json:"version"`
	Size    int64 `json:"size"`
	Bytes   int64 `json:"sizeInBytes"`
	Files   int64 `json:"numOfAddFiles"`
}

// hint returns the version of a recent checkpoint, or noVersion. The listing decides, so a damaged hint does no harm.
func (l *log) hint(ctx context.Context) (int64, error) {
	data, err := l.store.ReadFile(ctx, l.path(lastCheckpointName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return noVersion, err
	}
	hint := lastCheckpoint{Version: noVersion}
	if json.Unmarshal(data, &hint) != nil {
		return noVersion, nil //nolint:nilerr // Without a hint, the whole log is listed.
	}
	return max(hint.Version, noVersion), nil
}

// findSegment returns the files of a version, or of the newest if that is nil. It returns nil if there is no table.
// Writers list too. Trying the next names would be faster on disk, but a free name may be a gap below the newest
// version, and nobody would read a commit that fills it.
func (l *log) findSegment(ctx context.Context, version *int64) (s *segment, err error) {
	// A listing that runs beside two commits may show the second and not the first.
	const tries = 3
	for range tries {
		s, err = l.listSegment(ctx, version)
		if !errors.Is(err, errGap) {
			break
		}
	}
	return s, err
}

func (l *log) listSegment(ctx context.Context, version *int64) (*segment, error) {
	hinted, err := l.hint(ctx)
	if err != nil {
		return nil, err
	}
	from := max(hinted, 0)
	if version != nil && *version < hinted {
		from = 0
	}
	found, err := l.list(ctx, from)
	if err == nil && from > 0 && found.checkpoints[from] == nil {
		found, err = l.list(ctx, 0)
	}
	switch {
	case err != nil:
		return nil, err
	case found.newest < hinted:
		return nil, errs.New(errs.Data, "%s is missing, though %s names its version",
			l.commitPath(hinted), l.path(lastCheckpointName))
	case found.newest == noVersion:
		return nil, nil
	case version == nil:
		return l.segmentOf(found, found.newest)
	case *version > found.newest:
		return nil, errs.New(errs.NotFound, "%s has no version %d: its newest is %d", l.root, *version, found.newest)
	case *version < found.oldest():
		return nil, errs.New(errs.NotFound, "%s has no version %d: its oldest is %d", l.root, *version, found.oldest())
	}
	return l.segmentOf(found, *version)
}

func (l *log) readJSON(ctx context.Context, path string) (commit, error) {
	data, err := l.store.ReadFile(ctx, path)
	if err != nil {
		return nil, err
	}
	return parseCommit(ctx, path, data)
}

func (l *log) readCommit(ctx context.Context, version int64) (commit, error) {
	return l.readJSON(ctx, l.commitPath(version))
}

// eachCommit visits the commits from first to last, in order. It reads several at once.
func (l *log) eachCommit(ctx context.Context, first, last int64, visit func(version int64, c commit) error) error {
	const window = 4 * storage.CallsAtOnce
	for ; first <= last; first += window {
		commits := make([]commit, min(window, last-first+1))
		group, groupCtx := errgroup.WithContext(ctx)
		group.SetLimit(storage.CallsAtOnce)
		for i := range commits {
			group.Go(func() (err error) {
				defer errs.Recover(&err)
				commits[i], err = l.readCommit(groupCtx, first+int64(i))
				return err
			})
		}
		if err := cmp.Or(group.Wait(), ctx.Err()); err != nil {
			return err
		}
		for i, c := range commits {
			if err := visit(first+int64(i), c); err != nil {
				return err
			}
		}
	}
	return nil
}

// uriStart matches a scheme and the slashes after it, of which Hadoop writes only one for a local file.
var uriStart = regexp.MustCompile(`^([a-zA-Z][a-zA-Z0-9+.-]*):(/+)`)

// resolve returns where a file lies that the log names by a URI. A relative one starts at dir.
func (l *log) resolve(dir, uri string) (string, error) {
	path, err := url.PathUnescape(uri)
	if err != nil {
		return "", damaged(l.path(""), "the path %q is not a valid URI", uri)
	}
	start := uriStart.FindStringSubmatch(uri)
	switch {
	case start == nil && !strings.HasPrefix(uri, "/"):
		return storage.Join(dir, path), nil
	case start != nil && (start[1] == "s3a" || start[1] == "s3n"):
		return "s3://" + path[len(start[0]):], nil
	case start != nil && start[1] != "file":
		return path, nil
	case storage.Scheme(l.root) != "":
		return "", errs.New(errs.Denied, "%s is a remote table, and may not name the local file %s", l.root, path)
	case start != nil:
		return "/" + path[len(start[0]):], nil
	}
	return path, nil
}
