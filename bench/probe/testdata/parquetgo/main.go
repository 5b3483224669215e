// Command parquetgo prints the seconds that parquet-go takes to write the events of IN to OUT, from a slice.
//
//	parquetgo IN OUT
//
// It is a module of its own, so that parquet-go does not choose the versions of the product's dependencies.
package main

import (
	"fmt"
	"log"
	"os"
	"runtime"
	"time"

	"github.com/parquet-go/parquet-go"
)

// event is that of the probe. Columns with few values have a dictionary, which parquet-go uses only if asked.
type event struct {
	ID      int64     `parquet:"id"`
	At      time.Time `parquet:"at"`
	Session [16]byte  `parquet:"session,uuid"`
	Country string    `parquet:"country,dict"`
	Path    string    `parquet:"path"`
	Status  int32     `parquet:"status,dict"`
	Seconds float64   `parquet:"seconds"`
	Cached  bool      `parquet:"cached"`
	User    *int64    `parquet:"user"`
	Tags    []string  `parquet:"tags,list"`
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: parquetgo IN OUT")
	}
	events, err := parquet.ReadFile[event](os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	runtime.GC()
	start := time.Now()
	if err := parquet.WriteFile(os.Args[2], events, parquet.Compression(&parquet.Snappy)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.Since(start).Seconds())
}
