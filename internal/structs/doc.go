// Package structs converts Go structs to Arrow records, and back. docs/structs.md has the rules that users see.
//
// A Go type is examined once, and becomes a tree of nodes: plan.go maps types, members.go finds a struct's columns, and
// tag.go reads their tags. Values are then reached by address, in unsafe.go, since reflection on each field would cost
// more than writing it to Parquet does.
//
//   - To Arrow: encode.go and encode_nested.go gather values into vectors, in the memory of buffers.go.
//     records.go makes records of those, from a slice or an iterator.
//   - From Arrow: decode.go, decode_number.go and decode_nested.go match a node to a column's type, and store its
//     values. rows.go reads a stream with them.
package structs
