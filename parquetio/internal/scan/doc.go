// Package scan decodes the pages of row groups into Arrow records.
//
// From the top down:
//
//   - A Plan (plan.go) says which leaves a read decodes, and which fields it builds from them.
//   - A Reader (reader.go) runs row groups in parallel, and keeps their order. Idle threads (threads.go) take
//     leaves of a batch, or decompress the next pages of a large leaf (ahead.go).
//   - A group (group.go) steps the leaves of one row group through batches, and filters each (batch.go).
//     It counts its memory with a meter (meter.go), and takes less when that is short (pressure.go, huge.go).
//     variants.go adds what importing a VARIANT will take.
//   - A leaf streams one column chunk. It fetches bytes (pages.go, coalesce.go), finds pages (leaf.go), loads
//     them (load.go), and walks their levels to the wanted rows (rows.go, lists.go, levels.go).
//   - The leaf's builder decodes the values of those rows (encodings.go, gather.go). One builder serves all types
//     of a fixed width (fixed.go), and another strings and binary values (text*.go). They write
//     the result's buffers through a filler (output.go).
//   - assemble (assemble.go) builds structs, lists and maps around the leaves' arrays.
//
// An entry is what a page counts: a value, a null or an empty list, with its definition and repetition levels.
// A slot is a position in an Arrow array. A page stores only the values that are not null, so a builder decodes
// them side by side, and at the end of a batch spreads them out to their slots.
package scan
