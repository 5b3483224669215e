package libzstd

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/codec"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// storedPage is the compressed part of a page.
type storedPage struct {
	codec format.Codec
	data  []byte
	size  int
	words bool
}

func storedPages(file []byte) (pages []storedPage) {
	footer := testenv.Must(format.ReadFooter(format.Source{R: bytes.NewReader(file), Size: int64(len(file))}))
	var leaves []format.Element
	for _, element := range footer.Schema[1:] {
		if element.Children == 0 {
			leaves = append(leaves, element)
		}
	}
	for _, group := range footer.RowGroups {
		for i, chunk := range group.Chunks {
			for rest := file[chunk.Pages.Offset:][:chunk.Pages.Length]; len(rest) > 0; {
				h := testenv.Must(format.DecodePageHeader(rest))
				levels := h.RepSize + h.DefSize
				if !h.Raw {
					words := leaves[i].Type == format.Int64 && h.Encoding == format.Plain
					data := rest[h.HeaderSize:][levels:h.Size]
					pages = append(pages, storedPage{chunk.Codec, data, h.UncompressedSize - levels, words})
				}
				rest = rest[h.HeaderSize+h.Size:]
			}
		}
	}
	return pages
}

// BenchmarkDecompressAlone is the limit on a read's speed: it only decompresses pages, on all cores, with the codecs
// of the CLI and the C library. URSUSBRIDGE_BENCH_FILE lists the files, as PATH lists directories.
func BenchmarkDecompressAlone(b *testing.B) {
	for _, path := range filepath.SplitList(os.Getenv("URSUSBRIDGE_BENCH_FILE")) {
		b.Run(filepath.Base(path), func(b *testing.B) {
			pages := storedPages(testenv.Must(os.ReadFile(path)))
			buffers := make([][]byte, runtime.GOMAXPROCS(0))
			for b.Loop() {
				var next atomic.Int64
				var workers sync.WaitGroup
				for k := range buffers {
					workers.Go(func() {
						for i := next.Add(1); i <= int64(len(pages)); i = next.Add(1) {
							p := pages[i-1]
							testenv.Must(0, codec.Decompress(p.codec, &buffers[k], p.data, p.size, p.words))
						}
					})
				}
				workers.Wait()
			}
		})
	}
}
