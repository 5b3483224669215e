package iceberg

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"

	ice "github.com/apache/iceberg-go"
	"golang.org/x/sync/errgroup"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

// parallelReads is how many manifests are fetched at once.
const parallelReads = 8

func readFile(ctx context.Context, access storage.Access, path string) ([]byte, error) {
	store, err := access.StoreOf(path)
	if err != nil {
		return nil, err
	}
	return store.ReadFile(ctx, path)
}

// decoding runs a decoder of iceberg-go's, and blames its error or its panic on the file.
func decoding(path string, decode func() error) (err error) {
	defer func() {
		if value := recover(); value != nil {
			err = damaged(path, fmt.Errorf("%v", value))
		}
	}()
	err = decode()
	if err == nil || errs.KindOf(err) == errs.Cancelled {
		return err
	}
	return damaged(path, err)
}

// manifestsOf returns the manifests of a snapshot, which may be nil. By custom the newest come first.
func (m *metadata) manifestsOf(ctx context.Context, s *snapshot) (list []ice.ManifestFile, err error) {
	switch {
	case s == nil:
		return nil, nil
	case s.ManifestList == "":
		return m.unlistedManifests(ctx, s)
	}
	path := m.reachable(s.ManifestList)
	data, err := readFile(ctx, m.access, path)
	if err != nil {
		return nil, err
	}
	claim := newClaim(ctx, path)
	defer claim.Release()
	if _, err := chargeAvro(ctx, data, claim); err != nil {
		return nil, err
	}
	err = decoding(path, func() (err error) {
		list, err = ice.ReadManifestList(bytes.NewReader(data))
		if err != nil {
			return err
		}
		return m.checkList(s, data, list)
	})
	return list, err
}

const (
	// avroMarkerBytes is the length of the marker that ends the header and each block of an Avro file.
	avroMarkerBytes = 16
	// fewestInBlock is less than the number of manifests with which any writer ends a block and starts another.
	fewestInBlock = 50
)

// checkList finds a list that was cut short. Avro has no end mark, so one that ends with a block decodes without error.
func (m *metadata) checkList(s *snapshot, data []byte, list []ice.ManifestFile) error {
	marker := data[len(data)-avroMarkerBytes:]
	if len(list) > 0 && bytes.Index(data, marker) == len(data)-avroMarkerBytes {
		return errors.New("it ends inside a block")
	}
	var files int64
	for _, manifest := range list {
		if m.specs[int(manifest.PartitionSpecID())] == nil {
			return fmt.Errorf("the table has no partition spec %d", manifest.PartitionSpecID())
		}
		if liveCount(manifest) < 0 {
			return nil
		}
		files += liveCount(manifest)
	}
	// Some writers get the totals wrong, so they are believed only where a cut could explain the difference.
	mayBeCut := len(list) == 0 || len(list) >= fewestInBlock
	stated := s.Summary.GetInt64(totalDataFiles, 0) + s.Summary.GetInt64(totalDeleteFiles, 0)
	if mayBeCut && files < stated {
		return fmt.Errorf("it lists %d files, and its snapshot has %d", files, stated)
	}
	return nil
}

// liveCount returns how many of a manifest's files are not deleted, or -1 if its list does not say.
func liveCount(manifest ice.ManifestFile) int64 {
	if manifest.AddedDataFiles() < 0 || manifest.ExistingDataFiles() < 0 {
		return -1
	}
	return int64(manifest.AddedDataFiles()) + int64(manifest.ExistingDataFiles())
}

// unlistedManifests serves a snapshot that names its manifests itself, as version 1 allowed.
func (m *metadata) unlistedManifests(ctx context.Context, s *snapshot) (list []ice.ManifestFile, err error) {
	switch {
	case s.Manifests == nil:
		return nil, damaged(m.path, fmt.Errorf("snapshot %d has no manifest list", s.ID))
	case len(m.specs) > 1:
		return nil, errs.New(errs.Unsupported,
			"%s: a snapshot without a manifest list is not supported in a table of several partition specs", m.path)
	}
	for _, path := range s.Manifests {
		file, err := m.access.Open(ctx, m.reachable(path))
		if err != nil {
			return nil, err
		}
		const unknown = -1
		manifest := ice.NewManifestFile(1, path, file.Size(), int32(m.spec.ID()), s.ID).
			AddedFiles(unknown).ExistingFiles(unknown).DeletedFiles(unknown).
			AddedRows(unknown).ExistingRows(unknown).DeletedRows(unknown)
		list = append(list, manifest.Build())
		_ = file.Close()
	}
	return list, nil
}

// liveEntries are the files of a manifest that are not deleted.
type liveEntries struct {
	entries []ice.ManifestEntry
	size    int64 // about their memory
}

// entriesOf reads a manifest.
func (m *metadata) entriesOf(ctx context.Context, manifest ice.ManifestFile) (live liveEntries, err error) {
	path := m.reachable(manifest.FilePath())
	if len(manifest.KeyMetadata()) > 0 {
		return live, errEncrypted(path)
	}
	claim := newClaim(ctx, path)
	defer claim.Release()
	if err := claim.Grow(max(manifest.Length(), 0)); err != nil {
		return live, err
	}
	data, err := readFile(ctx, m.access, path)
	if err != nil {
		return live, err
	}
	live.size, err = chargeAvro(ctx, data, claim)
	if err != nil {
		return live, err
	}
	err = decoding(path, func() (err error) {
		if int64(len(data)) < manifest.Length() {
			return fmt.Errorf("it has %d bytes, and should have %d", len(data), manifest.Length())
		}
		live.entries, err = decodeEntries(ctx, manifest, data)
		if want := liveCount(manifest); err == nil && want >= 0 && int64(len(live.entries)) != want {
			return fmt.Errorf("it lists %d files, and should list %d", len(live.entries), want)
		}
		return err
	})
	return live, err
}

func decodeEntries(ctx context.Context, manifest ice.ManifestFile, data []byte) (live []ice.ManifestEntry, err error) {
	reader, err := ice.NewManifestReader(manifest, bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	defer reader.Close()
	for ctx.Err() == nil {
		entry, err := reader.ReadEntry()
		switch {
		case errors.Is(err, io.EOF):
			return live, nil
		case err != nil:
			return nil, err
		case entry.Status() == ice.EntryStatusDELETED:
		case entry.SequenceNum() < 0:
			return nil, fmt.Errorf("%s has no sequence number", entry.DataFile().FilePath())
		default:
			live = append(live, entry)
		}
	}
	return nil, ctx.Err()
}

func errEncrypted(path string) error {
	return errs.New(errs.Unsupported, "%s is encrypted, and Iceberg's encryption is not supported", path)
}

// manifestCache keeps what one query or one job has read. The zero value is empty.
type manifestCache struct {
	entries sync.Map     // of []ice.ManifestEntry, by the manifest's path
	size    atomic.Int64 // about their memory
}

// read returns the live entries of each manifest, which the caller must not change.
func (c *manifestCache) read(ctx context.Context, m *metadata, list []ice.ManifestFile) ([][]ice.ManifestEntry, error) {
	all := make([][]ice.ManifestEntry, len(list))
	var claiming sync.Mutex
	claim := mem.NewClaim(ctx, "reading the manifests of "+m.path)
	defer claim.Release()
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallelReads)
	for i, manifest := range list {
		if known, ok := c.entries.Load(manifest.FilePath()); ok {
			all[i] = known.([]ice.ManifestEntry)
			continue
		}
		group.Go(func() (err error) {
			defer errs.Recover(&err)
			if err := ctx.Err(); err != nil || liveCount(manifest) == 0 {
				return err
			}
			live, err := m.entriesOf(ctx, manifest)
			if err != nil {
				return err
			}
			all[i] = live.entries
			c.entries.Store(manifest.FilePath(), live.entries)
			claiming.Lock()
			defer claiming.Unlock()
			return claim.Resize(c.size.Add(live.size))
		})
	}
	return all, group.Wait()
}
