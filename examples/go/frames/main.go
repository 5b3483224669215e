// Command frames runs SQL over a frame, and collects the result as another frame.
// With the real library, import ursus in place of the stand-in.
package main

import (
	"context"
	"fmt"
	"log"
	"strings"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/ursusbridge/ursusbridge/driver"
	ursus "github.com/ursusbridge/ursusbridge/ursustest"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	schema := arrow.NewSchema([]arrow.Field{{Name: "departs", Type: arrow.FixedWidthTypes.Time32s}}, nil)
	const rows = `[{"departs": "08:30:00"}, {"departs": "23:00:00"}]`
	rec, _, err := array.RecordFromJSON(memory.DefaultAllocator, schema, strings.NewReader(rows))
	if err != nil {
		return err
	}
	frame := ursus.NewFrame(schema, rec)
	db, err := driver.Open(nil)
	if err != nil {
		return err
	}
	defer db.Close()

	if err := db.RegisterFrame("flights", frame); err != nil {
		return err
	}
	lazy := ursus.ScanArrow(db.Opener(ctx, "SELECT (departs + INTERVAL 2 HOUR)::VARCHAR AS arrives FROM flights"))
	arrivals, err := lazy.Collect(ctx)
	if err != nil {
		return err
	}

	result, err := arrivals.Record()
	if err != nil {
		return err
	}
	fmt.Println(result.Column(0))
	return nil
}
