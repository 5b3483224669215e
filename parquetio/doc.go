// Package parquetio writes Arrow records to one Parquet file, and reads them back.
//
// [NewWriter] streams records of any Arrow layout to an io.Writer. [Open] reads from any io.ReaderAt.
// Both work on columns in parallel, and in bounded memory. A file written here reads back here
// with the same types, units, zones and metadata.
//
// The package knows nothing of paths. To publish a file or a dataset atomically, use package bridge.
//
// # How a file is written
//
// A leaf is one Parquet column: a top-level column, or a primitive field inside a struct, a list or a map.
// A column chunk is the pages of one leaf in one row group.
//
//  1. NewWriter maps the Arrow schema to Parquet's leaves (internal/layout).
//  2. [Writer.Write] validates a record (write_check.go), and finds the rows at which pages and row groups end
//     (write_cut.go). Those depend on the rows alone, so neither batches nor threads change the file.
//  3. The rows of a page become a job, which has one task for each leaf (write_pipeline.go, write_small.go).
//     Workers take the tasks of waiting jobs a leaf at a time (write_tasks.go).
//  4. A task turns its Arrow column into levels and values (internal/shred), and adds those to the leaf's page and
//     dictionary (internal/chunk, internal/dict). The pages of a leaf take this step one at a time, in order.
//  5. The task then encodes and compresses the page (internal/rle, internal/codec), while the leaf's next page
//     may be at step 4.
//  6. Once a row group's rows are all there, its chunks go to the destination as they are encoded.
//     [Writer.Close] adds the page index and the footer (write_file.go).
//
// # How a file is read
//
//  1. Open decodes the footer (internal/thrift, internal/format), and derives the Arrow schema (internal/tree).
//  2. [File.Read] resolves the columns and the predicates (read.go).
//  3. Statistics, bloom filters and the page index rule out row groups and pages (internal/prune).
//  4. Each leaf fetches, decompresses and decodes its pages, a batch of rows at a time (internal/scan). Each
//     encoding has a package: plain, rle, delta, split and alp. With a [RowFilter], its columns come first,
//     and the other columns decode only the rows that it keeps.
//  5. Values take Arrow's widths and units (internal/convert), the levels give lists and structs their shape,
//     and the record passes the seam checks.
//
// # Why not pqarrow
//
// arrow-go has a bridge of its own, parquet/pqarrow. As of version 18.9 it has no support for string views or
// durations, it links gRPC, and it writes four to five times slower than Polars. It also stores some valid input
// wrongly, with no error: the rows of a decimal field shift after a null struct, for one, and the values in a
// dictionary of timestamp[s] come out 1,000 times too small. The page layer below it neither writes nor verifies
// checksums, and reuses a page's memory, which views cannot allow. The tests keep such inputs, and use arrow-go's
// reader as an independent judge of the files written here.
package parquetio
