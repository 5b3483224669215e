// Package parquetio writes Arrow records to one Parquet file, and reads them back.
//
// [NewWriter] streams records of any Arrow layout to an io.Writer. [Open] reads from any io.ReaderAt.
// Both work on columns in parallel, and in bounded memory. A file written here reads back here
// with the same types, units, zones and metadata.
//
// The package knows nothing of paths. To publish a file or a dataset atomically, use package bridge.
package parquetio
