// Package bridge writes Arrow records to a Parquet file or a Hive-partitioned dataset, on disk or S3,
// and turns ursus frames into record streams.
//
// An export is all or nothing: it is written out of sight, and published only when it is whole.
// Every record passes the same checks as a fetch from the driver, so a value that one refuses,
// the other refuses with the same error.
//
// An error matches [io/fs.ErrExist] if the destination is taken, [ErrPublished] if it came too late to undo,
// and [ErrUncertain] if the store would not say whether the new data was published.
// S3 is reached with [Options.S3], and with AWS's usual environment variables and files.
//
// In the source, export.go and job.go are the entry points. signature.go says what the files of a dataset must agree
// on, and existing.go checks that against the dataset that a job adds to. compat.go converts the input for Spark.
package bridge
