//go:build cgo

package libzstd

import (
	"github.com/DataDog/zstd"

	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
)

func init() {
	codec.LinkZstd(func() codec.ZstdContext { return zstd.NewCtx() })
}
