// Package machine tells how much memory the process may use.
package machine

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

var memory = sync.OnceValue(func() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = 4 << 30
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
})

// Memory returns the bytes of memory that the machine has, or the container if that is less.
func Memory() int64 { return memory() }
