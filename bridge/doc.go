// Package bridge writes Arrow records to a file or a Hive-partitioned dataset of Parquet, CSV, JSON lines or Arrow,
// or to a Delta or Iceberg table, on disk or S3, and turns ursus frames into record streams.
// [ExportStructs], [ExportSeq] and [ReadStructs] write and read Go structs.
//
// An export is all or nothing: it is written out of sight, and published only when it is whole.
// Every record passes the same checks as a fetch from the driver, so a value that one refuses,
// the other refuses with the same error.
//
// An error matches [io/fs.ErrExist] if the destination is taken, [ErrPublished] if it came too late to undo,
// and [ErrUncertain] if the store would not say whether the new data was published.
// S3 is reached with [Options.S3], and with AWS's usual environment variables and files.
//
// In the source, export.go and job.go are the entry points. Then, by job:
//
//   - Taking the source: input.go and batches.go read it, shape.go says which columns go where, and compat.go converts
//     them for Spark.
//   - Writing files: stager.go, output.go, file.go and verify.go.
//   - A plain dataset: dataset.go commits to it. existing.go reads the files that are there, conventions.go fits the
//     source to them, signature.go says what they must agree on, and partitions.go checks their directories.
//     state.go keeps an application's state.
//   - Other formats than Parquet: format.go chooses one, and encoded_file.go and encoded_dataset.go write it.
//   - A table: table.go and the other table files, on the contract of internal/lake.
//   - Replacing rows: upsert.go, and reread.go for the files that it reads.
//   - Many processes: ticket.go.
package bridge
