package arrowbuf

import "github.com/apache/arrow-go/v18/arrow"

// The keys of a field's metadata that state an extension type which is not registered.
const (
	ExtensionNameKey     = "ARROW:extension:name"
	ExtensionMetadataKey = "ARROW:extension:metadata"
)

// ExtensionName returns the name of a field's extension type, registered or not, or "".
func ExtensionName(f arrow.Field) string {
	if extension, ok := f.Type.(arrow.ExtensionType); ok {
		return extension.ExtensionName()
	}
	name, _ := f.Metadata.GetValue(ExtensionNameKey)
	return name
}
