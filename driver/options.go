package driver

import (
	"github.com/ursusbridge/ursusbridge/driver/internal/goargs"
	"github.com/ursusbridge/ursusbridge/internal/engine"
	"github.com/ursusbridge/ursusbridge/internal/storage/s3"
)

// The options of a database. Package adbc has the constants for ADBC's standard options, and for the values of
// an option that is on or off.
const (
	// OptionURI is a database directory, as a path or as ursus:///dir. Without it the database is in memory.
	// Only [Open] takes it.
	OptionURI = engine.OptionURI
	// OptionReadOnly, if "true", refuses changes, and opens a directory beside its writer. Only [Open] takes it.
	OptionReadOnly = engine.OptionReadOnly
	// OptionMemoryLimit is the memory that running queries, tables in memory and the cache share, such as "512MB".
	// The default is half of the machine's or the container's.
	OptionMemoryLimit = engine.OptionMemoryLimit
	// OptionAttachDriverPath lists directories, as PATH does, in which ATTACH looks first for an ADBC driver.
	// It can be set only on opening.
	OptionAttachDriverPath = engine.OptionDriverPath
	// OptionFilesRoot confines the files that SQL reads and writes to a directory, and turns the network off.
	OptionFilesRoot = engine.OptionFilesRoot
)

// The options by which a database reaches S3. What is not set comes from AWS's environment variables and files.
const (
	// OptionS3Endpoint is the address of a store other than AWS's, such as "http://localhost:9000".
	OptionS3Endpoint = s3.OptionEndpoint
	// OptionS3Region is the region that is tried first.
	OptionS3Region = s3.OptionRegion
	// OptionS3AccessKeyID is the ID of an access key.
	OptionS3AccessKeyID = s3.OptionAccessKeyID
	// OptionS3SecretAccessKey is the secret of that key. It cannot be read back.
	OptionS3SecretAccessKey = s3.OptionSecretAccessKey
	// OptionS3SessionToken goes with a temporary key. It cannot be read back.
	OptionS3SessionToken = s3.OptionSessionToken
	// OptionS3Profile names a profile in AWS's files.
	OptionS3Profile = s3.OptionProfile
	// OptionS3InstanceMetadata, if "true", uses the role of the instance, task or pod when there are no other
	// credentials.
	OptionS3InstanceMetadata = s3.OptionInstanceMetadata
	// OptionS3PartSize is the size of the parts of an upload, from "5MiB" to "5GiB". The default is "16MiB".
	OptionS3PartSize = s3.OptionPartSize
)

// The options by which a database reaches gs://. Nothing that is set for S3 or AWS goes there.
const (
	// OptionGCSEndpoint is an address to use in place of https://storage.googleapis.com.
	OptionGCSEndpoint = s3.OptionGoogleEndpoint
	// OptionGCSAccessKeyID is the ID of an HMAC key.
	OptionGCSAccessKeyID = s3.OptionGoogleAccessKeyID
	// OptionGCSSecretAccessKey is the secret of that key. It cannot be read back.
	OptionGCSSecretAccessKey = s3.OptionGoogleSecretAccessKey
)

// The options of a database, a connection or a statement. The narrowest setting wins, and "" inherits again.
const (
	// OptionThreads is the number of workers for each query. The default is the number of CPUs available.
	OptionThreads = engine.OptionThreads
	// OptionResultStrings is the Arrow layout of text and bytes in results, such as [OptionValueStringsView].
	OptionResultStrings = engine.OptionStrings
	// OptionTimeZone is the zone of a TIMESTAMPTZ that states none, such as "Europe/Paris". The default is UTC.
	OptionTimeZone = engine.OptionTimeZone
	// OptionIntegerSums is the type of a sum of integers: [OptionValueSumsInt128] or [OptionValueSumsInt64].
	OptionIntegerSums = engine.OptionIntegerSums
	// OptionBatchRows is the number of rows that the executor computes on at once. It is for tests.
	OptionBatchRows = engine.OptionBatchRows
	// OptionSpillBytes is the most that a sort, an aggregation or a join holds before it spills. It is for tests.
	OptionSpillBytes = engine.OptionSpillBytes
	// OptionDisabledShortcuts lists optimisations to turn off, with commas between them, or is "all".
	// It is for tests.
	OptionDisabledShortcuts = engine.OptionDisabled
)

// The values of [OptionResultStrings].
const (
	// OptionValueStringsUTF8 gives utf8 and binary, with 32-bit offsets. It is the default.
	OptionValueStringsUTF8 = engine.StringsUTF8
	// OptionValueStringsLargeUTF8 gives large_utf8 and large_binary, with 64-bit offsets.
	OptionValueStringsLargeUTF8 = engine.StringsLargeUTF8
	// OptionValueStringsView gives string_view and binary_view.
	OptionValueStringsView = engine.StringsView
)

// The values of [OptionIntegerSums].
const (
	// OptionValueSumsInt128 gives HUGEINT, which is decimal128 in Arrow. It is the default.
	OptionValueSumsInt128 = engine.SumsInt128
	// OptionValueSumsInt64 gives BIGINT. A sum that does not fit is an error.
	OptionValueSumsInt64 = engine.SumsInt64
)

// The options of a statement.
const (
	// OptionBindByName, if "true", matches bound columns to parameters by name, and not by position.
	OptionBindByName = goargs.OptionBindByName
	// OptionBindMixedTypes, if "true", says that the bound values differ in type from row to row, and are packed
	// as the Python package's executemany packs them.
	OptionBindMixedTypes = engine.OptionMixedTypes
	// OptionPartitions is the most result partitions that ExecutePartitions gives. By default their number goes
	// by the size of the source.
	OptionPartitions = "ursus.partitions"
	// OptionExportStep makes a COPY one step of an export by many processes, such as [OptionValueExportBegin].
	OptionExportStep = engine.OptionExportStep
	// OptionExportJob is the ticket of the job to stage files for.
	OptionExportJob = engine.OptionExportJob
	// OptionExportPartition is the descriptor of the result partition to stage, in place of the COPY's query.
	OptionExportPartition = engine.OptionExportPartition
	// OptionExportReceipts holds the receipts to publish, one on each line.
	OptionExportReceipts = engine.OptionExportReceipts
)

// The options by which a statement takes a frame without copying it. Each of the first three replaces the statement's
// SQL or ingest, and says what executing it does.
const (
	// OptionWrite is a destination, to which the bound stream is exported as by COPY.
	OptionWrite = "ursus.write"
	// OptionRegister is a name, under which the records of the bound stream become a table, as with
	// [Database.RegisterFrame].
	OptionRegister = "ursus.register"
	// OptionUnregister is the name of a registered table to remove. Nothing need be bound.
	OptionUnregister = "ursus.unregister"
	// OptionWritePrefix and the name of an option of COPY, in lower case, make an option of [OptionWrite], such as
	// "ursus.write.compression". A list or a struct is given as JSON, and "" clears the option.
	OptionWritePrefix = OptionWrite + "."
)

// The values of [OptionExportStep]. Each step gives one row, with the columns rows, bytes, files and receipt.
const (
	// OptionValueExportBegin locks the destination. Its receipt is the job's ticket.
	OptionValueExportBegin = engine.StepBegin
	// OptionValueExportStage writes hidden files for the job in [OptionExportJob].
	OptionValueExportStage = engine.StepStage
	// OptionValueExportPublish publishes [OptionExportReceipts]. It runs on the statement that began the job.
	OptionValueExportPublish = engine.StepPublish
	// OptionValueExportDiscard gives the job up.
	OptionValueExportDiscard = engine.StepDiscard
)
