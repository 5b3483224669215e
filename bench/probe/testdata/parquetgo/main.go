// Command parquetgo prints the seconds that parquet-go takes to write a slice of events.
//
//	parquetgo ROWS OUT
//
// It is a module of its own, so that parquet-go does not choose the versions of the product's dependencies.
package main

import (
	"fmt"
	"log"
	"os"
	"strconv"
	"time"

	"github.com/parquet-go/parquet-go"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: parquetgo ROWS OUT")
	}
	n, err := strconv.Atoi(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	rows := eventSlice(n)
	start := time.Now()
	if err := parquet.WriteFile(os.Args[2], rows, parquet.Compression(&parquet.Snappy)); err != nil {
		log.Fatal(err)
	}
	fmt.Println(time.Since(start).Seconds())
}
