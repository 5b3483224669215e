// Package lake is the contract between the table formats and the code that reads and writes their data files.
//
// A table format only says which Parquet files count, and what their columns mean. Packages delta and iceberg say so in
// the terms of this package, and everything else is written once for both.
//
//   - format.go is what a format implements, and the list of those that the program has linked.
//   - schema.go and snapshot.go describe one version of a table: its fields, and its files with their deleted rows.
//   - prune.go rules files out by their partition values and statistics.
//   - binding.go finds a table's field in one file, and convert.go gives its values the table's type.
//   - live.go reads the rows of one file that are not deleted, with the help of deletion_vector.go and equality.go.
//   - write.go is what a format implements to be written, and condition.go lends it the engine for its constraints.
//   - vacuum.go finds and removes the files that no recent version needs.
//
// Nothing here needs the engine, so package bridge may use it. SQL's scan is in internal/formats/files.
package lake
