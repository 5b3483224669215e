package tree

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/parquetio/internal/format"
)

const (
	variantExtension = "arrow.parquet.variant"
	sparkSchemaKey   = "org.apache.spark.sql.parquet.row.metadata"
)

// asVariant adds the variant extension to the hint of a group. Its storage stays as it is, shredded or not.
func (h hint) asVariant() hint {
	h.keys = slices.Concat([]string{arrowbuf.ExtensionNameKey, arrowbuf.ExtensionMetadataKey}, h.keys)
	h.values = slices.Concat([]string{variantExtension, ""}, h.values)
	return h
}

// makeVariantsNullable is for a struct that may be null. Its variants then hold no bytes, which only their own
// bitmaps can tell from damage.
func (n *Node) makeVariantsNullable() {
	for _, child := range n.Children {
		name, _ := child.Metadata.GetValue(arrowbuf.ExtensionNameKey)
		if child.Extension != nil {
			name = child.Extension.ExtensionName()
		}
		if name == variantExtension && n.Def > 0 {
			child.Nullable = true
		}
	}
}

// markSparkVariants finds the variants of a Spark that gave them no logical type, and named them only in its schema.
func markSparkVariants(columns []*Node, f *format.Footer) {
	i := slices.Index(f.Keys, sparkSchemaKey)
	if i < 0 || !strings.Contains(f.Values[i], `"variant"`) {
		return
	}
	var schema any
	_ = json.Unmarshal([]byte(f.Values[i]), &schema) // A damaged schema marks nothing.
	root := &Node{Kind: Struct, Children: columns}
	root.markVariants(schema)
}

// markVariants follows a node and its Spark type, which is a name or a JSON object.
func (n *Node) markVariants(sparkType any) {
	nested, _ := sparkType.(map[string]any)
	switch {
	case n.Kind == Struct && sparkType == "variant":
		n.variant = true
	case n.Kind == List:
		n.Children[0].markVariants(nested["elementType"])
	case n.Kind == Map:
		n.Children[0].Children[1].markVariants(nested["valueType"])
	case n.Kind == Struct:
		fields, _ := nested["fields"].([]any)
		for i, child := range n.Children[:min(len(n.Children), len(fields))] {
			if field, _ := fields[i].(map[string]any); field["name"] == child.Name {
				child.markVariants(field["type"])
			}
		}
	}
}

// IsVariant reports whether a node is marked as a variant.
func (n *Node) IsVariant() bool {
	if n.Kind != Struct {
		return false
	}
	return n.variant || slices.Contains(n.Metadata.Values(), variantExtension) ||
		n.Extension != nil && strings.HasSuffix(n.Extension.ExtensionName(), "parquet.variant")
}
