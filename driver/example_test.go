package driver_test

import (
	"context"
	"fmt"
	"log"

	"github.com/ursusbridge/ursusbridge/driver"
)

func Example() {
	db, err := driver.Open(nil)
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	run := db.Opener(context.Background(), "SELECT range % 2 AS k, count(*) AS n FROM range(5) GROUP BY k ORDER BY k")
	records, err := run()
	if err != nil {
		log.Fatal(err)
	}
	defer records.Release()
	for records.Next() {
		fmt.Println(records.RecordBatch().Columns())
	}
	if err := records.Err(); err != nil {
		log.Fatal(err)
	}
	// Output: [[0 1] [3 2]]
}
