package sqldb_test

import (
	"database/sql"
	"fmt"
	"log"

	"github.com/ursusbridge/ursusbridge/driver/sqldb"
)

func Example() {
	db, err := sql.Open("ursus", "")
	if err != nil {
		log.Fatal(err)
	}
	defer db.Close()

	var total sqldb.Decimal
	if err := db.QueryRow("SELECT ? * 3", sqldb.Decimal("19.99")).Scan(&total); err != nil {
		log.Fatal(err)
	}
	fmt.Println(total)
	// Output: 59.97
}
