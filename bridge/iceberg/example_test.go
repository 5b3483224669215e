package iceberg_test

import (
	"context"
	"log"
	"os"

	"github.com/ursusbridge/ursusbridge/bridge"
	"github.com/ursusbridge/ursusbridge/bridge/iceberg"
)

func ExampleCatalog_Export() {
	catalog := iceberg.Catalog{Endpoint: "http://localhost:8181", Token: os.Getenv("CATALOG_TOKEN")}
	rows := pairs("a1 b2") // any array.RecordReader
	_, err := catalog.Export(context.Background(), rows, "sales", "orders", bridge.Options{Mode: bridge.Append})
	if err != nil {
		log.Fatal(err)
	}
}
