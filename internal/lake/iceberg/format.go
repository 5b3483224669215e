package iceberg

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/lake"
	"github.com/ursusbridge/ursusbridge/internal/storage"
)

func init() {
	lake.Register(lake.Iceberg, format{})
	// iceberg-go imports geoarrow-go, which registers these for the whole process. Its types refuse empty metadata and
	// drop a CRS's epoch, so geometries would be read and exported differently once Iceberg is linked.
	for _, name := range []string{"geoarrow.wkb", "geoarrow.point", "geoarrow.polygon"} {
		_ = arrow.UnregisterExtensionType(name)
	}
}

// format serves the tables that are named by a path.
type format struct{}

var _ lake.Writable = format{}

// Open implements lake.Format.
func (format) Open(ctx context.Context, access storage.Access, location string, at lake.At) (*lake.Snapshot, error) {
	m, err := loadByPath(ctx, access, location)
	if err != nil {
		return nil, err
	}
	return m.open(ctx, at)
}

// History implements lake.Format. It lists the snapshots of every branch.
func (format) History(ctx context.Context, access storage.Access, location string) ([]lake.Version, error) {
	m, err := loadByPath(ctx, access, location)
	if err != nil {
		return nil, err
	}
	snapshots, _, err := m.history()
	slices.SortStableFunc(snapshots, func(a, b snapshot) int {
		return cmp.Or(cmp.Compare(a.Sequence, b.Sequence), cmp.Compare(a.Timestamp, b.Timestamp))
	})
	versions := make([]lake.Version, len(snapshots))
	for i, s := range snapshots {
		versions[i] = lake.Version{
			Number:       s.ID,
			Time:         time.UnixMilli(s.Timestamp).UTC(),
			Operation:    s.Summary[operationKey],
			AddedFiles:   s.Summary.GetInt64(addedDataFiles, 0),
			RemovedFiles: s.Summary.GetInt64(deletedDataFiles, 0),
		}
	}
	return versions, err
}

// OpenTarget implements lake.Writable.
func (format) OpenTarget(ctx context.Context, access storage.Access, dir string) (lake.Target, error) {
	d, err := newDirectory(access, dir)
	if err != nil {
		return nil, err
	}
	return openTarget(ctx, d, d.root)
}
