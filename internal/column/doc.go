// Package column holds vectors in ursus's layout, moves their rows, and converts them from and to Arrow.
//
// Start with type.go for the logical types, and vector.go for a vector and its layouts. Then, by job:
//
//   - Making a vector: builder.go, bitmap.go and view.go.
//   - Reading one: access.go for kernels, value.go for messages and tests, and size.go for memory accounting.
//   - Changing its layout: layout.go, and store.go for the layout that a table keeps.
//   - Moving rows: take.go and concat.go. compact.go and repack.go free what the remaining rows do not use.
//     detach.go copies rows out of borrowed memory.
//   - Coming from Arrow: schema.go, import.go and the other import files.
//   - Leaving the engine: export.go and export_strings.go make Arrow records, after scrub.go has erased the values
//     that no row shows. stream.go hands on the vectors themselves, to a consumer inside this module.
//   - Categories: categories.go, growing.go and enum.go hold the lists, categorize.go finds them in Arrow data and
//     metadata, and usage.go narrows them to the values that rows hold.
//   - encode.go is the form of a vector in a scratch file, and verify.go checks its structure.
package column
