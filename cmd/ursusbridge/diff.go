package main

import (
	"context"
	"errors"
	"strings"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/spf13/cobra"

	"github.com/ursusbridge/ursusbridge/cmd/internal/diff"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/engine/store"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
	"github.com/ursusbridge/ursusbridge/internal/storage/web"
)

// errDiffers ends a diff whose report says all that there is to say.
var errDiffers = errors.New("the two sides differ")

const defaultSamples = 10

func (a *app) diffCommand() *cobra.Command {
	var opts diff.Options
	cmd := &cobra.Command{
		Use:   "diff A B",
		Short: "Compare two files, datasets or tables, in any order of rows",
		Long: `Compare two files, datasets, lake tables, tables of --db or of --attach, or queries.
The order of rows and of columns does not count, and the number of times that a row occurs does.

Exit codes: 0 equal, 5 different, 1 failed, 2 bad usage, 124 timed out, 130 interrupted.`,
		Example: `  ursusbridge diff monday.parquet tuesday.parquet --key id
  ursusbridge diff --attach pg=postgresql://db/shop pg.public.orders s3://lake/orders
  ursusbridge diff --db shop --attach old=backup orders old.orders
  ursusbridge diff "SELECT * EXCLUDE (loaded_at) FROM 'new/'" old.csv`,
		Args: arguments(2, "two files, datasets or tables"),
		RunE: a.job(func(ctx context.Context, args []string) error { return a.diff(ctx, args[0], args[1], opts) }),
	}
	flags := cmd.Flags()
	flags.SortFlags = false
	flags.StringSliceVar(&opts.Key, "key", nil, "pair rows by these `COLUMNS`, and show which values changed")
	flags.IntVar(&opts.Samples, "samples", defaultSamples, "show at most `N` rows of each kind of difference")
	flags.BoolVar(&opts.IgnoreTypes, "ignore-types", false, "let a column's types differ, if its values are equal")
	a.database.register(cmd)
	return cmd
}

func (a *app) diff(ctx context.Context, first, second string, opts diff.Options) error {
	switch {
	case first == "" || second == "":
		return usagef("a name cannot be empty")
	case store.IsDatabase(first) || store.IsDatabase(second):
		return usagef("a database directory is not a table: give it as --db or --attach, and name one of its tables, " +
			"as in diff --db shop --attach old=backup orders old.orders")
	case opts.Key != nil && len(opts.Key) == 0:
		return usagef("--key cannot be empty")
	case opts.Samples < 0:
		return usagef("--samples cannot be negative")
	}
	ctx, downloads := web.ShareVisits(ctx) // Each side is in two queries.
	defer downloads.Close()
	// A comparison must neither create a database directory nor keep its writer out.
	a.database.readOnly = a.database.readOnly || a.database.dir != ""
	db, access, err := a.openDatabase(ctx)
	if err != nil {
		return err
	}
	defer db.Close()
	conn, err := db.Open(ctx)
	if err != nil {
		return err
	}
	defer conn.Close()
	sideA, sideB := a.diffSide(ctx, access, first), a.diffSide(ctx, access, second)
	report, err := diff.Compare(ctx, streamsOn(conn), sideA, sideB, opts)
	if err != nil {
		return withoutExcerpt(err)
	}
	if a.json {
		err = printJSON(a.stdout, report)
	} else {
		err = a.printDiff(report, sideA.Name, sideB.Name, len(opts.Key))
	}
	if err == nil && !report.Equal {
		return errDiffers
	}
	return err
}

// streamsOn returns a function that starts queries on a connection.
func streamsOn(conn adbc.Connection) func(context.Context, string) (column.Stream, error) {
	return func(ctx context.Context, sql string) (column.Stream, error) {
		r := query{sql: sql, conn: conn, asStream: true}.result(ctx)
		if r.Schema() == nil {
			r.Release()
			return nil, r.Err()
		}
		return resultStream{r}, nil
	}
}

// withoutExcerpt drops the line of SQL under an error, for SQL that the user did not write.
func withoutExcerpt(err error) error {
	message, _, _ := strings.Cut(err.Error(), "\nLINE ")
	return reworded{message: message, cause: err}
}

// diffSide says what an argument stands for. As in SQL, a table comes before a path of the same name.
func (a *app) diffSide(ctx context.Context, access storage.Access, arg string) diff.Side {
	side := diff.Side{Name: a.withoutSecrets(arg)}
	if startsQuery.MatchString(arg) && !exists(arg) {
		side.From = "(" + strings.TrimRight(arg, "; \t\r\n") + "\n)"
		return side
	}
	from, isQualified := a.relationOf(arg)
	side.From = from
	side.Untyped = !isQualified && holdsText(ctx, access, arg)
	return side
}

// holdsText reports whether a path names CSV or JSON. Whatever is wrong with the path, the query will say.
func holdsText(ctx context.Context, access storage.Access, path string) bool {
	format := filetype.OfName(path)
	if format == filetype.None && !fileio.IsStdin(path) {
		if members, err := access.Members(ctx, path, filetype.None); err == nil && len(members.Files) > 0 {
			format = filetype.OfName(members.Files[0].Path)
		}
	}
	return format == filetype.CSV || format == filetype.JSON
}
