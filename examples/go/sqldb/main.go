// Command sqldb keeps a table in a database directory, through database/sql.
package main

import (
	"database/sql"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/ursusbridge/ursusbridge/driver/sqldb"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	dir, err := os.MkdirTemp("", "shop")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)

	db, err := sql.Open("ursus", dir+"?ursus.threads=2")
	if err != nil {
		return err
	}
	defer db.Close()
	_, err = db.Exec(`CREATE TABLE orders (placed TIMESTAMPTZ, total DECIMAL(9,2), note VARCHAR);
		INSERT INTO orders VALUES (?, ?, ?)`, time.Now(), sqldb.Decimal("19.90"), nil)
	if err != nil {
		return err
	}
	var total sqldb.Decimal
	since := sql.Named("since", time.Now().Add(-time.Hour))
	err = db.QueryRow("SELECT sum(total) FROM orders WHERE placed > $since", since).Scan(&total)
	if err != nil {
		return err
	}

	fmt.Println(total)
	return nil
}
