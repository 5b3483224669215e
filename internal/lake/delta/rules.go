package delta

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/sqltext"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/export/fit"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// The keys under which a table's properties and a field's metadata state rules.
const (
	constraintPrefix = "delta.constraints."
	invariantKey     = "delta.invariants"
	generatedKey     = "delta.generationExpression"
	defaultKey       = "CURRENT_DEFAULT"
	identityKey      = "delta.identity.start"
	explicitKey      = "delta.identity.allowExplicitInsert"
	declaredKey      = "__CHAR_VARCHAR_TYPE_STRING" // Spark's, for a string that has a length
)

var limitedText = regexp.MustCompile(`^(?:var)?char\(([0-9]+)\)$`)

// checkRules refuses a job that the table forbids whatever its rows are.
func (t *target) checkRules(r lake.Request, p *plan) error {
	refuse := func(kind errs.Kind, format string, args ...any) error {
		return errs.New(kind, "cannot write to %s: "+format, append([]any{t.root}, args...)...)
	}
	for _, f := range p.schema.partition {
		if f.Type.Kind == column.Blob { // Spark and delta-rs spell such values in different ways.
			return refuse(errs.Unsupported, "partition column %q is a BLOB", f.Name)
		}
	}
	if t.base == nil {
		return nil
	}
	switch {
	case r.Operation != lake.Append && p.metadata.isOn("delta.appendOnly"):
		return refuse(errs.Constraint, "the table is append-only (delta.appendOnly)")
	case r.Operation == lake.Upsert && p.metadata.isOn("delta.enableChangeDataFeed"):
		return refuse(errs.Unsupported, "an upsert would not record its changes (delta.enableChangeDataFeed)")
	case r.Operation == lake.Overwrite && p.protocol.supports(clustering) && p.metadata != t.base.metadata:
		return refuse(errs.Unsupported, "overwriting may not change the columns or the partitions of a clustered table")
	}
	for _, f := range p.schema.fields {
		rules := p.schema.metadataOf(f)
		isGiven := fit.IndexOf(r.Source, f.Name) >= 0
		isGivenAndAllowed := isGiven && rules[explicitKey] == true
		switch {
		case rules[identityKey] != nil && !isGivenAndAllowed:
			return refuse(errs.Unsupported, "%q is an identity column, whose values we do not generate", f.Name)
		case rules[generatedKey] != nil && !isGiven:
			return refuse(errs.Unsupported, "%q is a generated column: give it in the query, as %s", f.Name, rules[generatedKey])
		case rules[defaultKey] != nil && !isGiven:
			return refuse(errs.Unsupported, "column %q has the default %s: give it in the query", f.Name, rules[defaultKey])
		}
	}
	return nil
}

// check is a condition, in Spark's SQL, that must be true of every row. Null does not pass.
type check struct {
	name      string // with what kind of rule it is
	condition string
}

func (p *plan) checks() []check {
	var checks []check
	for _, key := range slices.Sorted(maps.Keys(p.metadata.Configuration)) {
		if name, isConstraint := strings.CutPrefix(strings.ToLower(key), constraintPrefix); isConstraint {
			checks = append(checks, check{"CHECK constraint " + name, p.metadata.Configuration[key]})
		}
	}
	eachField(p.schema.fields, nil, func(path lake.Path) {
		rules := p.schema.metadataOf(path.Leaf())
		if rules[invariantKey] != nil {
			invariant, _ := rules[invariantKey].(string)
			condition := gjson.Get(invariant, "expression.expression").Str
			checks = append(checks, check{"invariant of column " + path.String(), condition})
		}
		declared, _ := rules[declaredKey].(string)
		if limit := limitedText.FindStringSubmatch(declared); limit != nil {
			condition := "coalesce(length(" + backquoted(path) + "), 0) <= " + limit[1]
			checks = append(checks, check{"length of column " + path.String(), condition})
		}
		if rules[generatedKey] != nil {
			value, _ := rules[generatedKey].(string)
			checks = append(checks, check{"generated column " + path.String(), backquoted(path) + " <=> (" + value + ")"})
		}
	})
	return checks
}

func backquoted(path lake.Path) string {
	names := make([]string, len(path))
	for i, f := range path {
		names[i] = sqltext.Quote(f.Name, "`")
	}
	return strings.Join(names, ".")
}

// compileChecks returns what holds batches to all of a table's conditions, or nil if it has none.
func (t *target) compileChecks(ctx context.Context, p *plan) (func(*column.Batch) error, error) {
	var tests []func(*column.Batch) error
	for _, c := range p.checks() {
		test, err := t.compileCheck(ctx, p.schema, c)
		if err != nil {
			return nil, errs.New(errs.Unsupported, "cannot write to %s: its %s (%s) cannot be enforced: %w",
				t.root, c.name, c.condition, err)
		}
		tests = append(tests, test)
	}
	if tests == nil {
		return nil, nil
	}
	return func(b *column.Batch) error {
		for _, test := range tests {
			if err := test(b); err != nil {
				return err
			}
		}
		return nil
	}, nil
}

func (t *target) compileCheck(ctx context.Context, s *schema, c check) (func(*column.Batch) error, error) {
	translated, err := translate(c.condition, s.fields)
	if err != nil {
		return nil, err
	}
	selectBroken, err := lake.CompileCondition(ctx, "("+translated.sql+") IS NOT TRUE", translated.columns())
	if err != nil {
		return nil, err
	}
	return func(b *column.Batch) error {
		operands := &column.Batch{Len: b.Len}
		for _, path := range translated.operands {
			operands.Cols = append(operands.Cols, path.Within(b.Cols[slices.Index(s.fields, path[0])]))
		}
		broken, err := selectBroken(operands)
		if err != nil {
			return errs.New(errs.KindOf(err), "the %s (%s) of %s: %w", c.name, c.condition, t.root, err)
		}
		if len(broken) == 0 {
			return nil
		}
		var values []string
		for i, path := range translated.operands {
			values = append(values, path.String()+" = "+operands.Cols[i].Format(int(broken[0])))
		}
		return errs.New(errs.Constraint, "a row (%s) violates the %s (%s) of %s",
			strings.Join(values, ", "), c.name, c.condition, t.root)
	}, nil
}
