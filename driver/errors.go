package driver

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"unicode"

	"github.com/apache/arrow-adbc/go/adbc"
	"github.com/mattn/go-runewidth"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

var statuses = map[errs.Kind]struct {
	code     adbc.Status
	sqlState string
}{
	errs.Internal:    {adbc.StatusInternal, "XX000"},
	errs.Syntax:      {adbc.StatusInvalidArgument, "42601"},
	errs.Invalid:     {adbc.StatusInvalidArgument, "42000"},
	errs.NotFound:    {adbc.StatusNotFound, "42S02"},
	errs.Exists:      {adbc.StatusAlreadyExists, "42S01"},
	errs.Data:        {adbc.StatusInvalidData, "22000"},
	errs.Constraint:  {adbc.StatusIntegrity, "23000"},
	errs.IO:          {adbc.StatusIO, "58030"},
	errs.Unsupported: {adbc.StatusNotImplemented, "0A000"},
	errs.Cancelled:   {adbc.StatusCancelled, "HY008"},
	errs.Conflict:    {adbc.StatusInvalidState, "40001"},
	errs.State:       {adbc.StatusInvalidState, "HY010"},
	errs.Memory:      {adbc.StatusIO, "53200"},
	errs.Denied:      {adbc.StatusUnauthorized, "42501"},
}

// finish is deferred by every entry point. It turns a panic or an error into an adbc.Error.
func finish(err *error, sql string) {
	switch r := recover().(type) {
	case nil:
	case *errs.Error:
		*err = r
	default:
		*err = errs.New(errs.Internal, "internal error: %v\n%s", r, debug.Stack())
	}
	*err = adbcError(*err, sql)
}

func adbcError(err error, sql string) error {
	if _, done := err.(adbc.Error); done || err == nil { //nolint:errorlint // a wrapped one is a source's, not ours
		return err
	}
	status := statuses[errs.KindOf(err)]
	if errors.Is(err, context.DeadlineExceeded) {
		status.code, status.sqlState = adbc.StatusTimeout, "HYT00"
	}
	return adbc.Error{Msg: err.Error() + place(sql, errs.Position(err)), Code: status.code, SqlState: [5]byte([]byte(status.sqlState))}
}

// place shows the line of SQL that holds a byte offset, with a caret under it.
func place(sql string, at int) string {
	const reach = 60
	if at < 0 || at > len(sql) || sql == "" {
		return ""
	}
	before := sql[strings.LastIndexByte(sql[:at], '\n')+1 : at]
	after, _, _ := strings.Cut(sql[at:], "\n")
	if len(before) > reach {
		before = "..." + before[len(before)-reach:]
	}
	if len(after) > reach {
		after = after[:reach] + "..."
	}
	before = fmt.Sprintf("LINE %d: %s", 1+strings.Count(sql[:at], "\n"), printable(before))
	return fmt.Sprintf("\n%s%s\n%s^", before, printable(after), strings.Repeat(" ", runewidth.StringWidth(before)))
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return ' '
		}
		return r
	}, strings.ToValidUTF8(s, ""))
}
