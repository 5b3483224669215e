package storage

import (
	"context"
	"strings"

	"github.com/minio/minio-go/v7"
)

// Children returns up to limit names directly below a prefix that is empty or ends in a slash, and whether there
// may be more. A directory's name ends in a slash.
func (b *Bucket) Children(ctx context.Context, prefix string, limit int) (names []string, more bool, err error) {
	for info := range b.client.ListObjectsIter(ctx, b.name, minio.ListObjectsOptions{Prefix: prefix, MaxKeys: limit}) {
		if info.Err != nil {
			return nil, false, b.fail(prefix, info.Err)
		}
		names = append(names, strings.TrimPrefix(info.Key, prefix))
		if len(names) == limit {
			return names, true, nil
		}
	}
	return names, false, ctx.Err()
}
