package sql

import (
	"context"
	"regexp"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/formats/source"
)

// This file binds ATTACH, and what is special about the tables of attached catalogs.

// Attached lists what the attached catalogs hold. Catalog.Lookup finds their tables, but Catalog.Names leaves them
// out, since a listing goes over a network.
type Attached interface {
	// Catalogs lists their names in order.
	Catalogs() []string
	// Tables lists the tables and views of one, in order and unopened. An empty schema stands for all.
	Tables(ctx context.Context, catalog, schema string) ([]Listed, error)
	// Query returns the rows of a query in the dialect of one.
	Query(ctx context.Context, catalog, sql string) (source.Source, error)
}

// Listed is a table or a view of an attached catalog.
type Listed struct {
	Name plan.Name
	View bool
}

func (b *binder) attachCatalog(s *ast.AttachStatement) plan.Statement {
	refuseIf(s.ExternalResource != nil, s, "ATTACH TO EXTERNAL RESOURCE")
	// DuckDB would make a name of the path, but here that may hold a password.
	if s.Alias == "" {
		fail(s, errs.Invalid, "ATTACH needs a name for the catalog: add AS name")
	}
	out := &plan.Attach{
		Name:       s.Alias,
		URI:        b.word(s.Path, "ATTACH"),
		Options:    map[string]string{},
		OnConflict: conflicts[s.OnConflict],
	}
	for _, o := range s.Options {
		name := fold(o.Name)
		if _, repeated := out.Options[name]; repeated {
			fail(s, errs.Invalid, "the option %s is given twice", o.Name)
		}
		out.Options[name] = "true"
		if values := b.optionTexts(s, o); values != nil {
			out.Options[name] = strings.Join(values, ",")
		}
	}
	return out
}

// attachWord also matches a connection string that was given to remote_query in place of a name.
var attachWord = regexp.MustCompile(`(?i)\battach\b|\bremote_query\s*\(\s*'[^']*[:=]`)

// privateURL matches an HTTP URL that a query or a password may follow, even in another literal, and a URL of any
// scheme with a query.
var privateURL = regexp.MustCompile(`(?is)https?://.*[?@]|://[^']*\?[^']*=`)

// uriWithPassword matches one of any scheme, such as a database's that stands where a file's was meant to.
var uriWithPassword = regexp.MustCompile(`(?i)://[^']*(:[^']*@|password=)`)

// MayHoldSecrets reports whether a text may have an ATTACH, a signed URL or a URI with a password, so that no message
// may quote it.
func MayHoldSecrets(text string) bool {
	return attachWord.MatchString(text) || privateURL.MatchString(text) || uriWithPassword.MatchString(text)
}

// nearLiteral matches the end of a syntax error that quotes more than a word or a symbol.
var nearLiteral = regexp.MustCompile(`(?s) at or near ".*['"$].*"$`)

// withoutSecrets keeps the literals of such a text out of the error that the parser gave for it.
func withoutSecrets(err error, text string) error {
	if !MayHoldSecrets(text) || !nearLiteral.MatchString(err.Error()) {
		return err
	}
	at := errs.Position(err)
	return errs.At(at, errs.KindOf(err), "%s at byte %d", nearLiteral.ReplaceAllString(err.Error(), ""), at)
}

func (b *binder) attachedCatalogs() []string {
	if b.Attached == nil {
		return nil
	}
	return b.Attached.Catalogs()
}

// attachedTables lists the tables of the attached catalogs. An empty catalog or schema stands for all.
func (b *binder) attachedTables(at ast.Node, catalog, schema string) (all []Listed) {
	for _, name := range b.attachedCatalogs() {
		if catalog == "" || name == fold(catalog) {
			tables, err := b.Attached.Tables(b.ctx, name, schema)
			check(at, err)
			all = append(all, tables...)
		}
	}
	return all
}

// attachedRelations opens every table of the attached catalogs. One that cannot be read is given without columns, so
// that it does not hide the others.
func (b *binder) attachedRelations(at ast.Node) (all []*Relation) {
	for _, listed := range b.attachedTables(at, "", "") {
		r, err := b.Catalog.Lookup(b.ctx, listed.Name)
		if IsUnreadable(err) {
			r = &Relation{Name: listed.Name}
		} else {
			check(at, err)
		}
		if r != nil {
			all = append(all, r)
		}
	}
	return all
}

// remoteQuery binds remote_query(catalog, sql).
func (b *binder) remoteQuery(at ast.Node, call *ast.FunctionExpression) *relation {
	refuseIf(b.Attached == nil, at, "remote_query")
	args := call.Arguments
	if len(args) != 2 || args[0].Name != "" || args[1].Name != "" {
		fail(at, errs.Invalid, "remote_query takes the name of an attached catalog, and then a query in its dialect")
	}
	catalog := b.word(args[0].Expr, "remote_query")
	query := b.word(args[1].Expr, "remote_query")
	if b.describing() && (catalog == "" || query == "") {
		fail(at, errs.Invalid, "the columns of remote_query are not known until its parameters are bound")
	}
	src, err := b.Attached.Query(b.ctx, catalog, query)
	check(at, err)
	return b.scan("remote_query of "+fold(catalog), src)
}

// IsUnreadable reports whether the failure to open an attached table lies with that table alone.
func IsUnreadable(err error) bool {
	kind := errs.KindOf(err)
	return kind == errs.Unsupported || kind == errs.Denied || kind == errs.Data
}

// insertAttached inserts a query's columns at the positions of a table in an attached catalog.
func (b *binder) insertAttached(at ast.Node, table *Relation, positions []int, query *relation) plan.Statement {
	s, isInsert := at.(*ast.InsertStatement)
	refuseIf(isInsert && s.OnConflict != nil, at, "ON CONFLICT in an attached catalog")
	refuseIf(len(positions) == 0, at, "DEFAULT VALUES in an attached catalog")
	var fields []column.Field
	var values []expr.Expr
	for i, pos := range positions {
		field := table.fields()[pos]
		b.inferFrom(query.node, i, field.Type)
		value := b.selectedTimeParam(query.node, query.entries[i].value)
		values = append(values, b.cast(at, value, field.Type, false))
		fields = append(fields, column.Field{Name: field.Name, Type: field.Type})
	}
	rows := &plan.Query{Root: b.project(query.node, values...), Fields: fields}
	return &plan.InsertAttached{Table: table.Name, Rows: rows}
}
