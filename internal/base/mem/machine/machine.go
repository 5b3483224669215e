// Package machine tells how much memory the process may use.
package machine

import (
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// assumedMemory stands in where the system does not say.
const assumedMemory = 4 << 30

var memory = sync.OnceValue(func() int64 {
	total, err := memlimit.FromSystem()
	if err != nil {
		total = assumedMemory
	}
	if limit, err := memlimit.FromCgroup(); err == nil {
		total = min(total, limit)
	}
	return int64(total)
})

// Memory returns the bytes of memory that the machine has, or the container if that is less.
func Memory() int64 { return memory() }
