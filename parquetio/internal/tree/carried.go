package tree

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/carried"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

// markCarried records in a leaf's metadata an annotation that its Arrow type does not state.
func (n *Node) markCarried(h hint) {
	if slices.Contains(h.keys, arrowbuf.ExtensionNameKey) {
		return
	}
	logical := n.Element.Logical
	isBytes := n.Element.Type == format.ByteArray
	isTime := n.Storage.ID() == arrow.TIME32 || n.Storage.ID() == arrow.TIME64
	switch {
	case logical.Kind == format.Enum && isBytes:
		n.addMetadata(carried.EnumKey, "true")
	case logical.Kind == format.BSON && isBytes:
		n.addMetadata(arrowbuf.ExtensionNameKey, carried.BSON)
	case logical.UTC && isTime && !n.localTimes:
		n.addMetadata(arrowbuf.ExtensionNameKey, carried.TimeUTC)
	}
}

func (n *Node) addMetadata(key, value string) {
	keys := append(slices.Clone(n.Metadata.Keys()), key)
	values := append(slices.Clone(n.Metadata.Values()), value)
	n.Metadata = arrow.NewMetadata(keys, values)
}

// firstArrowWithLocalTimes is the release of Arrow C++, and so of pyarrow, from which the flag is the user's choice.
const firstArrowWithLocalTimes = 22

var arrowRelease = regexp.MustCompile(`^parquet-cpp(?:-arrow)? version (\d+)`)

// flagsEveryTime reports whether a file's writer calls every TIME adjusted to UTC, although its own have no zone.
func flagsEveryTime(f *format.Footer) bool {
	if match := arrowRelease.FindStringSubmatch(f.CreatedBy); match != nil {
		release, _ := strconv.Atoi(match[1]) // Too many digits give the greatest int.
		return release < firstArrowWithLocalTimes
	}
	return strings.HasPrefix(f.CreatedBy, "parquet-go version") || slices.Contains(f.Keys, "parquet.avro.schema")
}
