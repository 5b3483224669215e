//go:build !cgo

package foreign

import "github.com/apache/arrow-adbc/go/adbc"

func load(map[string]string) (adbc.Database, error) { return nil, ErrNoCgo }

// cancelStatement has nothing to cancel, since load opens nothing.
func cancelStatement(adbc.Statement) {}
