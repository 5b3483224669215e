// Command libadbc_driver_ursus is the ADBC driver as a C library. Build it with -buildmode=c-shared.
package main

import (
	_ "github.com/ursusbridge/ursusbridge/bridge/iceberg"
	_ "github.com/ursusbridge/ursusbridge/driver/adbcattach"
	_ "github.com/ursusbridge/ursusbridge/driver/capi"
	"github.com/ursusbridge/ursusbridge/internal/base/mem/collector"
	_ "github.com/ursusbridge/ursusbridge/parquetio/libzstd"
)

func init() { collector.Tune() }

func main() {}
