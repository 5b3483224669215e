//go:build unix

package main

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// hasRoom reports whether a write to a pipe could go on without waiting for the reader.
func hasRoom(pipe *os.File) (has bool) {
	raw, err := pipe.SyscallConn()
	if err != nil {
		return false
	}
	_ = raw.Control(func(fd uintptr) { // This fails only for a closed file, which has no room.
		polled := []unix.PollFd{{Fd: int32(fd), Events: unix.POLLOUT}}
		_, err := unix.Poll(polled, 0)
		has = errors.Is(err, unix.EINTR) || polled[0].Revents&unix.POLLOUT != 0
	})
	return has
}
