package bridge_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/ursustest"
)

// An ursus query becomes a partitioned dataset. ursustest stands in for ursus.
func Example() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	rows := fromJSON(pairSchema, `[{"k": "a", "v": 1}, {"k": "b", "v": 2}, {"k": "a", "v": 3}]`)
	lazy := ursustest.NewFrame(pairSchema, rows).Lazy()

	src, err := bridge.FromLazyFrame(ctx, lazy)
	if err != nil {
		log.Fatal(err)
	}
	defer src.Release()
	result, err := bridge.Export(ctx, src, filepath.Join(dir, "out"), bridge.Options{
		PartitionBy: []string{"k"},
		Mode:        bridge.Overwrite,
		Verify:      true,
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Rows, "rows in", result.Files, "files")
	// Output: 3 rows in 2 files
}

// Each Stage could run in another process, given the destination and the ticket.
func ExampleBegin() {
	ctx := context.Background()
	dir, _ := os.MkdirTemp("", "example")
	defer os.RemoveAll(dir)
	dest := filepath.Join(dir, "out")

	job, err := bridge.Begin(ctx, dest, bridge.Options{})
	if err != nil {
		log.Fatal(err)
	}
	defer job.Abort()
	var receipts []string
	for _, share := range []string{"a1 a2", "b3"} {
		receipt, _, err := bridge.Stage(ctx, pairs(share), dest, job.Ticket(), bridge.Options{})
		if err != nil {
			log.Fatal(err)
		}
		receipts = append(receipts, receipt)
	}
	result, err := job.Publish(ctx, receipts)
	fmt.Println(result.Rows, result.Files, err)
	// Output: 3 2 <nil>
}
