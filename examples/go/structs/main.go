// Command structs exports Go structs, queries them, and reads them back.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/driver"
	"github.com/ursusbridge/ursusbridge/driver/sqldb"
)

// Order is one row.
type Order struct {
	ID      uuid.UUID      `ursus:"id"`
	City    string         `ursus:"city"`
	Placed  time.Time      `ursus:"placed,us"`
	Shipped *time.Time     `ursus:"shipped,date"`
	Total   driver.Decimal `ursus:"total,decimal(9,2)"`
	Items   []string       `ursus:"items"`
	Secret  string         `ursus:"-"`
}

// Sales is a row of a result.
type Sales struct {
	City   string
	Orders int
	Total  float64
}

func main() {
	dir, err := os.MkdirTemp("", "orders")
	if err != nil {
		log.Fatal(err)
	}
	err = run(context.Background(), dir)
	_ = os.RemoveAll(dir)
	if err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, dir string) error {
	orders := []Order{
		{ID: uuid.New(), City: "Oslo", Placed: time.Now(), Total: "19.90", Items: []string{"tea", "cup"}},
		{ID: uuid.New(), City: "Oslo", Placed: time.Now(), Total: "5.00", Items: []string{"tea"}},
		{ID: uuid.New(), City: "Lima", Placed: time.Now(), Total: "7.50"},
	}
	if err := useFiles(ctx, dir, orders); err != nil {
		return err
	}
	db, err := driver.Open(nil)
	if err != nil {
		return err
	}
	defer db.Close()
	if err := useSQL(ctx, db, orders); err != nil {
		return err
	}
	return useLists(db)
}

func useFiles(ctx context.Context, dir string, orders []Order) error {
	path := filepath.Join(dir, "orders.parquet")
	written, err := bridge.ExportStructs(ctx, orders, path, bridge.Options{})
	if err != nil {
		return err
	}
	again, err := bridge.ReadStructs[Order](ctx, path)
	if err != nil {
		return err
	}
	byCity := bridge.Options{PartitionBy: []string{"city"}}
	dataset, err := bridge.ExportSeq(ctx, slices.Values(orders), filepath.Join(dir, "orders"), byCity)
	if err != nil {
		return err
	}
	fmt.Println(written.Rows, "rows,", dataset.Files, "files,", again[0].Total, again[0].Items)
	return nil
}

func useSQL(ctx context.Context, db *driver.Database, orders []Order) error {
	err := driver.RegisterStructs(ctx, db, "orders", orders)
	if err != nil {
		return err
	}
	const query = "SELECT city, count(*) AS orders, sum(total) AS total FROM orders WHERE city = ANY(?) GROUP BY city"
	sales, err := driver.QueryStructs[Sales](ctx, db, query, []string{"Oslo", "Pune"})
	fmt.Println(sales)
	return err
}

func useLists(db *driver.Database) error {
	pool := sqldb.OpenDB(db)
	defer pool.Close()
	var items []string
	var counts sqldb.List[int]
	err := pool.QueryRow("SELECT items, ? FROM orders WHERE total > 10", []int{2, 1}).Scan(&items, &counts)
	fmt.Println(items, counts)
	return err
}
