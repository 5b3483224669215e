package parquetprivate

// Description is what a writer cannot tell from its rows. It takes it on trust.
type Description struct {
	// Order is that of all the rows. The writer records as much of it as holds in Parquet's order.
	Order []SortKey
	// InDataset says that other files must get the same schema, whatever rows they hold.
	InDataset bool
}

// SortKey is a top-level column by which rows are sorted.
type SortKey struct {
	Column           string
	Desc, NullsFirst bool
}

// WriterSettings is embedded in parquetio.Writer.
type WriterSettings struct {
	description Description
}

func (s *WriterSettings) writerSettings() *WriterSettings { return s }

// Writer is a *parquetio.Writer.
type Writer interface{ writerSettings() *WriterSettings }

// Describe tells a writer about its file, at any time before it is closed.
func Describe(w Writer, d Description) { w.writerSettings().description = d }

// Described returns what was given to [Describe].
func Described(w Writer) Description { return w.writerSettings().description }
