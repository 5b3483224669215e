//go:build !cgo

package main

import "github.com/apache/arrow-adbc/go/adbc"

func openForeign(string, map[string]string) (adbc.Database, error) {
	return nil, usagef("an ADBC driver needs cgo, and this program was built with CGO_ENABLED=0")
}

// cancelForeign has nothing to cancel, since openForeign opens nothing.
func cancelForeign(adbc.Statement) {}
