package bridge

// WithSplitBuffer returns options that send partitioned rows to the scratch file once so many bytes of them wait.
func WithSplitBuffer(opts Options, bytes int64) Options {
	opts.splitBufferBytes = bytes
	return opts
}
