package main

import (
	"context"
	"os"
	"regexp"
	"strings"
	"unicode"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/engine/sql"
	"github.com/ursusbridge/ursusbridge/internal/formats/fileio"
	"github.com/ursusbridge/ursusbridge/internal/storage"
	"github.com/ursusbridge/ursusbridge/internal/storage/filetype"
)

var (
	startsQuery   = regexp.MustCompile(`(?i)^\s*(select|from|with|values)\s`)
	tableName     = regexp.MustCompile(`^` + identifierPattern + `(\.` + identifierPattern + `){0,2}$`)
	qualifiedName = regexp.MustCompile(`^` + identifierPattern + `(\.` + identifierPattern + `){1,2}$`)
	namePart      = regexp.MustCompile(identifierPattern)
)

const identifierPattern = `([\pL_][\pL\d_$]*|"([^"]|"")+")`

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// hasTables reports whether a name could be that of a table.
func (d *databaseFlags) hasTables() bool { return d.dir != "" || d.attach != nil }

// relationOf returns the SQL that stands after FROM for the name of a file or a table. The engine looks a string up as
// a table first, so only a name of several parts is written as one.
func (a *app) relationOf(name string) (from string, isQualified bool) {
	isQualified = a.database.hasTables() && qualifiedName.MatchString(name)
	if !isQualified || exists(name) || filetype.OfName(name) != filetype.None {
		return sqltext.Literal(name), false
	}
	return namePart.ReplaceAllStringFunc(name, func(part string) string {
		if strings.HasPrefix(part, `"`) {
			return part
		}
		return sqltext.Name(part)
	}), true
}

// queryOf returns the SQL that a command's first argument stands for. The name of a file or a table stands for all of
// its rows. With foreign, the SQL is for another database.
func (a *app) queryOf(ctx context.Context, arg string, foreign bool) (string, error) {
	isTable := tableName.MatchString(arg) && (foreign || a.database.hasTables())
	isName := isTable || looksLikePath(arg)
	if a.script.file != "" || !isName || isSQL(ctx, arg) {
		return arg, nil
	}
	switch {
	case filetype.Ending(arg) == ".sql":
		return "", usagef("to run the SQL in a file, write -f %s", arg)
	case foreign && isTable:
		return "SELECT * FROM " + arg, nil
	case foreign:
		return arg, nil
	}
	from, _ := a.relationOf(arg)
	return "FROM " + from, a.script.params.check(ctx, "FROM "+from)
}

func looksLikePath(arg string) bool {
	if exists(arg) || fileio.IsStdin(arg) {
		return true
	}
	hasEnding := filetype.OfDestination(arg) != filetype.None || strings.HasSuffix(arg, "/")
	return !strings.ContainsFunc(arg, unicode.IsSpace) && (hasEnding || storage.Scheme(arg) != "")
}

// isSQL reports whether text has the syntax of SQL, as COMMIT does even where a file has that name.
func isSQL(ctx context.Context, text string) bool {
	_, err := sql.ParseUntil(ctx, text, 0)
	return err == nil || errs.KindOf(err) != errs.Syntax
}
