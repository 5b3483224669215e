package localfs

import "os"

// CreateNameless returns a new file in the system's temporary directory. It has no name, so it is gone once it is
// closed, or once the process dies. Windows cannot remove an open file, and is left to its own cleaning.
func CreateNameless(purpose string) (*os.File, error) {
	f, err := os.CreateTemp("", "ursusbridge-"+purpose+"-")
	if err == nil {
		_ = os.Remove(f.Name())
	}
	return f, err
}
