package notes

import (
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/apache/arrow-go/v18/arrow"
)

// physicalPrefixes start the keys that describe how another writer stored a file, which is not how we store its copy.
var physicalPrefixes = []string{
	"ARROW:schema",
	"avro.schema",
	"com.databricks.spark.",
	"content_defined_chunking",
	"drill-writer.version",
	"drill.version",
	"iceberg.schema",
	"org.apache.spark.", // its version, calendar and zone
	"original.created.by",
	"parquet.avro.",
	"parquet.proto.",
	"pig.schema",
	"thrift.class",
	"thrift.descriptor",
	"ursus:pruned",
	"writer.date.proleptic", // this and the following are those of parquet-mr and Hive
	"writer.model.name",
	"writer.time.zone",
	"writer.zone.conversion.legacy",
}

// Portable returns the keys of a schema's metadata that do not depend on who wrote the file.
func Portable(meta arrow.Metadata) map[string]string {
	keys := meta.ToMap()
	maps.DeleteFunc(keys, func(key, _ string) bool {
		startsKey := func(prefix string) bool { return strings.HasPrefix(key, prefix) }
		return key != sparkKey && slices.ContainsFunc(physicalPrefixes, startsKey)
	})
	return keys
}

// OfWholeCopy returns the keys of a file that hold for a query's copy of all its rows and columns.
func OfWholeCopy(meta arrow.Metadata) map[string]string {
	keys := Portable(meta)
	delete(keys, "geo") // it names the encoding of geometries, which the engine may change
	maps.DeleteFunc(keys, func(key, value string) bool {
		return !utf8.ValidString(key) || !utf8.ValidString(value) // Parquet's keys are text, though Arrow's need not be
	})
	return keys
}

// Unknown returns the keys that notes do not stand for.
func Unknown(meta arrow.Metadata) map[string]string {
	keys := meta.ToMap()
	for _, key := range []string{pandasKey, pandasFileKey, huggingFaceKey, sparkKey} {
		delete(keys, key)
	}
	return keys
}
