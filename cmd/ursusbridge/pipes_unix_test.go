//go:build unix

package main

import (
	"context"
	"io"
	"os"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/ursusbridge/ursusbridge/internal/testing/testenv"
)

func TestAStoppedJobGivesUpOnlyAFullPipe(t *testing.T) {
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer reader.Close()
	defer writer.Close()
	stopped, cancel := context.WithCancel(t.Context())
	cancel()
	var p pipes
	p.follow(stopped)
	guarded := p.guard(writer)

	// Holding the file's lock delays the write, as a busy machine would.
	raw := testenv.Must(writer.SyscallConn())
	locked := make(chan struct{})
	go func() {
		_ = raw.Write(func(uintptr) bool {
			close(locked)
			time.Sleep(5 * lastWriteTime)
			return true
		})
	}()
	<-locked
	_, err = io.WriteString(guarded, "timed out")
	require.NoError(t, err)

	const moreThanAPipeHolds = 4 << 20
	_, err = guarded.Write(make([]byte, moreThanAPipeHolds))
	require.ErrorIs(t, err, context.Canceled)
}
