package sql

import (
	"context"
	"slices"
	"strconv"
	"strings"

	"github.com/sqlc-dev/darkwing/ast"
	"github.com/sqlc-dev/darkwing/lexer"
	"github.com/sqlc-dev/darkwing/token"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
)

// defineView binds a view's query, to check it and to learn its columns, and keeps its text.
func (b *binder) defineView(view *plan.CreateView, s *ast.CreateStatement, info *ast.CreateViewInfo) {
	special := info.Options != nil || info.Secure || info.Recursive
	refuseIf(special, info, "a SECURE or RECURSIVE view, or one with options,")
	if b.script.hasParams(s) {
		fail(info, errs.Invalid, "a view cannot have parameters")
	}
	if view.Name.Schema != "" {
		b.Catalog = viewCatalog{b.Catalog, view.Name}
	}
	old, _ := b.Catalog.Lookup(b.ctx, view.Name)
	viewExists := old != nil && old.Source == nil && (old.Name.Catalog == "temp") == view.Temporary
	if viewExists && view.OnConflict == plan.Replace {
		b.views = map[plan.Name]*shared{old.Name: {}} // as if being bound, so that a cycle is caught now
	}
	view.Fields = b.query(info.Query.Node, &queryEnv{}).named(info, view.Name, info.Aliases).fields()
	view.SQL = b.viewText(s)
	if len(info.Aliases) == 0 {
		view.SQL = namedByQuery + view.SQL
	}
}

// namedByQuery starts the text of a view that was given no list of names. Its columns are whatever its query has when
// it is read. Names kept from its creation could land on other columns, once those behind a * have changed.
const namedByQuery = "/* The query names the columns. */ "

// viewText returns the query of CREATE VIEW as it was written: all that follows the first AS.
func (b *binder) viewText(s *ast.CreateStatement) string {
	text := b.script.text[s.Pos():s.End()]
	tokens, err := lexer.Tokenize(text)
	check(s, err)
	as := slices.IndexFunc(tokens, func(t token.Token) bool { return is(t, "as") })
	tokens = tokens[as+1:]
	end := len(text)
	if i := slices.IndexFunc(tokens, func(t token.Token) bool { return t.Kind == token.Terminator }); i >= 0 {
		end = tokens[i].Span.Start
	}
	return strings.Clone(strings.TrimSpace(text[tokens[0].Span.Start:end]))
}

// view reads a view. Its query is bound at the first use in the statement, and shared by the others.
func (b *binder) view(at ast.Node, view *Relation) *relation {
	s := b.views[view.Name]
	if s == nil {
		if b.views == nil {
			b.views = map[plan.Name]*shared{}
		}
		s = &shared{}
		b.views[view.Name] = s
		outer := b.Catalog
		b.Catalog = viewCatalog{outer, view.Name}
		b.bindStored(at, "in view "+strconv.Quote(view.Name.Table)+": ", view.SQL, func(node ast.QueryNode) {
			query := b.query(node, &queryEnv{})
			if !strings.HasPrefix(view.SQL, namedByQuery) {
				nameAfter(view, query)
			}
			b.share(s, view.Name.Table, query)
		})
		b.Catalog = outer
	}
	if s.query == nil {
		fail(at, errs.Invalid, "view %q is defined in terms of itself", view.Name.Table)
	}
	return b.read(s)
}

// nameAfter gives the columns of a view's query the names that the view was created with.
func nameAfter(view *Relation, query *relation) {
	if len(query.entries) != len(view.Fields) {
		fail(nil, errs.Invalid, "its query had %d columns and now has %d, so it must be created again",
			len(view.Fields), len(query.entries))
	}
	for i, f := range view.Fields {
		query.entries[i].Name = f.Name
	}
}

// viewCatalog looks for a bare name in a view's own schema first, so that the view means the same to everyone.
type viewCatalog struct {
	Catalog
	view plan.Name
}

func (c viewCatalog) Lookup(ctx context.Context, name plan.Name) (*Relation, error) {
	if name.Schema == "" {
		inOwnSchema := plan.Name{Catalog: c.view.Catalog, Schema: c.view.Schema, Table: name.Table}
		if r, err := c.Catalog.Lookup(ctx, inOwnSchema); r != nil || err != nil {
			return r, err
		}
	}
	return c.Catalog.Lookup(ctx, name)
}
