//go:build !windows

package capi

/*
#ifdef __APPLE__
#include <crt_externs.h>
static char **host_environ(void) { return *_NSGetEnviron(); }
#else
extern char **environ;
static char **host_environ(void) { return environ; }
#endif
*/
import "C"

import (
	"os"
	"strings"
	"sync"
	"unsafe"

	"github.com/ursusbridge/ursusbridge/internal/base/hostenv"
)

// On Windows, Go reads the process's own environment each time, and needs none of this.
func init() { hostenv.Sync = syncEnvironment }

// environmentMu keeps one call from writing C's variables while another reads them.
var environmentMu sync.Mutex

// syncEnvironment makes Go's copy of the environment equal to the host's. pgx and the AWS SDK read only Go's, which
// is also what a credential_process gets. Go passes each change on to C, where the value is already the same.
func syncEnvironment() {
	environmentMu.Lock()
	defer environmentMu.Unlock()
	host := hostEnvironment()
	for _, variable := range os.Environ() {
		name, _, _ := strings.Cut(variable, "=")
		if _, kept := host[name]; !kept {
			_ = os.Unsetenv(name)
		}
	}
	for name, value := range host {
		if known, ok := os.LookupEnv(name); !ok || known != value {
			_ = os.Setenv(name, value) // it refuses only an empty name
		}
	}
}

func hostEnvironment() map[string]string {
	host := map[string]string{}
	for entry := C.host_environ(); entry != nil && *entry != nil; entry = nextEntry(entry) {
		name, value, _ := strings.Cut(C.GoString(*entry), "=")
		if _, repeated := host[name]; !repeated { // getenv finds the first
			host[name] = value
		}
	}
	return host
}

func nextEntry(entry **C.char) **C.char {
	return (**C.char)(unsafe.Add(unsafe.Pointer(entry), unsafe.Sizeof(*entry)))
}
