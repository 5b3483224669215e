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

	const query = "SELECT range % 2 AS k, count(*) AS n FROM range(?) GROUP BY k ORDER BY k"
	records, err := db.Query(context.Background(), query, 5)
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
