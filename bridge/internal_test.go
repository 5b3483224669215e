package bridge

// WithKeyBuffer returns options that send an upsert's keys to scratch files once they take so many bytes.
func WithKeyBuffer(opts Options, bytes int) Options {
	opts.keyBufferBytes = bytes
	return opts
}

// WithSplitBuffer returns options that send partitioned rows to the scratch file once so many bytes of them wait.
func WithSplitBuffer(opts Options, bytes int64) Options {
	opts.splitBufferBytes = bytes
	return opts
}
