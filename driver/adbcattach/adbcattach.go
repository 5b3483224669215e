// Package adbcattach lets SQL attach any database that has an ADBC driver:
//
//	import _ "github.com/ursusbridge/ursusbridge/driver/adbcattach"
//
//	ATTACH 'shop.db' AS shop (TYPE adbc, DRIVER 'sqlite')
//
// It stands apart from package driver because it links ADBC's driver manager, which needs cgo and a C++ compiler.
// Without cgo it builds, and such an ATTACH fails.
package adbcattach

import (
	"github.com/ursusbridge/ursusbridge/internal/attach"
	"github.com/ursusbridge/ursusbridge/internal/remote/foreign"
)

func init() {
	attach.Register(attach.Kind{Type: "adbc", ImpliedBy: "driver", ReadOnlyByDefault: true, Open: foreign.Attach})
}
