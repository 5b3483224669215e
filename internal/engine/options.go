package engine

// The names and values of the engine's options. Package driver exports and documents them.

// The options that only a database has.
const (
	OptionURI         = "uri"
	OptionReadOnly    = "ursus.read_only"
	OptionMemoryLimit = "ursus.memory_limit"
	OptionDriverPath  = "ursus.attach.driver_path"
	OptionFilesRoot   = "ursus.files.root"
)

// The options that a database, a connection and a statement each have.
const (
	OptionThreads     = "ursus.threads"
	OptionBatchRows   = "ursus.batch_rows"
	OptionSpillBytes  = "ursus.spill_bytes"
	OptionStrings     = "ursus.result.strings"
	OptionTimeZone    = "ursus.time_zone"
	OptionDisabled    = "ursus.disabled_shortcuts"
	OptionIntegerSums = "ursus.integer_sums"
)

// The values of OptionStrings.
const (
	StringsUTF8      = "utf8"
	StringsLargeUTF8 = "large_utf8"
	StringsView      = "view"
)

// The values of OptionIntegerSums.
const (
	SumsInt128 = "int128"
	SumsInt64  = "int64"
)

// The options that only a statement has.
const (
	OptionMixedTypes      = "ursus.bind.mixed_types"
	OptionExportStep      = "ursus.export.step"
	OptionExportJob       = "ursus.export.job"
	OptionExportPartition = "ursus.export.partition"
	OptionExportReceipts  = "ursus.export.receipts"
)

// The values of OptionExportStep.
const (
	StepBegin   = "begin"
	StepStage   = "stage"
	StepPublish = "publish"
	StepDiscard = "discard"
)
