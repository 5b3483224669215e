package scan

import (
	"os"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// minPrefault is the smallest buffer that is worth a system call.
const minPrefault = 64 << 10

// prefault has the kernel supply the pages of a fresh buffer in one call, which costs less than a fault for each.
// The last page tells whether the buffer is fresh. A kernel that refuses either call leaves the pages to the faults.
func prefault(buffer []byte) {
	page := os.Getpagesize()
	if len(buffer) < max(minPrefault, 2*page) {
		return
	}
	pages := buffer[-mem.Address(buffer)%uintptr(page):]
	pages = pages[:len(pages)/page*page]
	var resident byte
	last := mem.Address(pages[len(pages)-page:])
	_, _, errno := unix.RawSyscall(unix.SYS_MINCORE, last, uintptr(page), uintptr(unsafe.Pointer(&resident)))
	if errno == 0 && resident&1 == 0 {
		_ = unix.Madvise(pages, unix.MADV_POPULATE_WRITE)
	}
}
