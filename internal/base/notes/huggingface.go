package notes

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
)

// huggingFaceKey holds {"info": {"features": {name: feature}}}. A note is one feature. The library works out the
// feature of a column that is not listed.
const huggingFaceKey = "huggingface"

// ourLayouts restates the features of the Arrow types that the engine gives another layout.
var ourLayouts = strings.NewReplacer(
	`"dtype":"large_string"`, `"dtype":"string"`,
	`"dtype":"string_view"`, `"dtype":"string"`,
	`"dtype":"large_binary"`, `"dtype":"binary"`,
	`"dtype":"binary_view"`, `"dtype":"binary"`,
	`"dtype":"float16"`, `"dtype":"float32"`,
	`"dtype":"date64"`, `"dtype":"date32"`,
	`"_type":"LargeList"`, `"_type":"List"`,
)

func splitHuggingFace(text string) map[string]string {
	var dataset struct{ Info struct{ Features object } }
	if !decode(text, &dataset) {
		return nil
	}
	byName := make(map[string]string, len(dataset.Info.Features))
	for name, feature := range dataset.Info.Features {
		byName[name] = string(encode(feature))
	}
	return byName
}

// restated returns a feature as it describes a field. A field that still has one of the replaced layouts has not been
// through the engine.
func restated(feature json.RawMessage, f arrow.Field) string {
	if hasOtherLayout(f.Type) {
		return string(feature)
	}
	return ourLayouts.Replace(string(feature))
}

func hasOtherLayout(t arrow.DataType) bool {
	switch t.ID() {
	case arrow.LARGE_STRING, arrow.STRING_VIEW, arrow.LARGE_BINARY, arrow.BINARY_VIEW,
		arrow.FLOAT16, arrow.DATE64, arrow.LARGE_LIST:
		return true
	}
	nested, ok := t.(arrow.NestedType)
	return ok && slices.ContainsFunc(nested.Fields(), func(f arrow.Field) bool { return hasOtherLayout(f.Type) })
}

func joinHuggingFace(keys map[string]string, fields []arrow.Field) {
	var members []string // a map would lose the order of the columns
	for _, f := range fields {
		var feature json.RawMessage
		if noteOf(f, huggingFaceNote, &feature) {
			members = append(members, string(encode(f.Name))+":"+restated(feature, f))
		}
	}
	dataset := parseObject(keys[huggingFaceKey])
	info := parseObject(string(dataset["info"]))
	if members == nil && info["features"] == nil {
		return
	}
	info["features"] = json.RawMessage("{" + strings.Join(members, ",") + "}")
	dataset["info"] = encode(info)
	keys[huggingFaceKey] = string(encode(dataset))
}
