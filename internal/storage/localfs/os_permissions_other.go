//go:build !unix

package localfs

import "os"

// On Windows a new file inherits the access list of its directory, and there are no modes to keep.

func (osFS) Permissions(name string) (*Permissions, error) {
	_, err := os.Stat(name)
	return nil, err
}

func (osFS) Permit(string, *Permissions) error { return nil }

func permit(*os.File, *Permissions) error { return nil }
