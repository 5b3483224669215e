package seams

import (
	"slices"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/ursusbridge/ursusbridge/internal/base/arrowbuf"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/geo"
	"github.com/ursusbridge/ursusbridge/internal/base/jsondoc"
	"github.com/ursusbridge/ursusbridge/internal/base/mem"
)

// valueRule says what is wrong with row i of an array, which is not null, or nothing.
type valueRule func(d arrow.ArrayData, i int) string

// ruleFor returns the rule that the values of a field's annotation follow, or nil.
func ruleFor(f arrow.Field) valueRule {
	switch arrowbuf.ExtensionName(f) {
	case geo.Extension:
		return geometryProblem
	case "arrow.json":
		return jsonProblem
	case "arrow.parquet.variant":
		return variantProblem
	}
	return nil
}

// binaryAt returns row i of an array, if its storage is binary of any length.
func binaryAt(d arrow.ArrayData, i int) ([]byte, bool) {
	switch arrowbuf.Storage(d.DataType()).ID() {
	case arrow.BINARY, arrow.LARGE_BINARY:
		lo, hi := arrowbuf.Span(d, i)
		return arrowbuf.Bytes(d, 2)[lo:hi], true
	case arrow.BINARY_VIEW:
		return arrowbuf.Slots[arrowbuf.View](d, 1)[i].In(d), true
	}
	return nil, false
}

func jsonProblem(d arrow.ArrayData, i int) string {
	var text []byte
	switch arrowbuf.Storage(d.DataType()).ID() {
	case arrow.STRING, arrow.LARGE_STRING:
		lo, hi := arrowbuf.Span(d, i)
		text = arrowbuf.Bytes(d, 2)[lo:hi]
	case arrow.STRING_VIEW:
		text = arrowbuf.Slots[arrowbuf.View](d, 1)[i].In(d)
	default:
		return "" // Over any other storage, the annotation is only carried.
	}
	if err := jsondoc.Check(mem.String(text)); err != nil {
		return err.Error()
	}
	return ""
}

// CheckAnnotated refuses a value that its annotation does not allow, at any depth, in a record that has passed
// [Validate]. It is for values on their way into a table. It is no part of Validate, so that what is already stored
// can always be read.
func CheckAnnotated(rec arrow.RecordBatch, firstRow int64) error {
	for k, f := range rec.Schema().Fields() {
		rule := deepRule(f)
		if rule == nil {
			continue
		}
		d := rec.Column(k).Data()
		for row := range int(rec.NumRows()) {
			if problem := rule(d, row); problem != "" {
				return errs.New(errs.Data, "column %q, row %d: %s", f.Name, firstRow+int64(row), problem)
			}
		}
	}
	return nil
}

// deepRule returns the rule for a field and all that it holds, or nil if nothing has one. The result takes nulls.
func deepRule(f arrow.Field) valueRule {
	rule := ruleFor(f)
	if rule == nil {
		rule = childrenRule(arrowbuf.Storage(f.Type))
	}
	if rule == nil {
		return nil
	}
	return func(d arrow.ArrayData, i int) string {
		if arrowbuf.IsNull(d, i) {
			return ""
		}
		return rule(d, i)
	}
}

func childrenRule(dt arrow.DataType) valueRule {
	var rules []valueRule
	if nested, ok := dt.(arrow.NestedType); ok {
		for _, f := range nested.Fields() {
			rules = append(rules, deepRule(f))
		}
	}
	if dictionary, ok := dt.(*arrow.DictionaryType); ok {
		rules = append(rules, deepRule(arrow.Field{Type: dictionary.ValueType}))
	}
	if !slices.ContainsFunc(rules, func(rule valueRule) bool { return rule != nil }) {
		return nil
	}
	return func(d arrow.ArrayData, i int) (problem string) {
		switch dt := dt.(type) {
		case *arrow.DictionaryType:
			return rules[0](d.Dictionary(), arrowbuf.Ints(d, dt.IndexType)(i))
		case *arrow.RunEndEncodedType:
			if rules[1] != nil {
				return rules[1](d.Children()[1], arrowbuf.Run(d, i))
			}
		case arrow.ListLikeType:
			for lo, hi := arrowbuf.Span(d, i); lo < hi && problem == ""; lo++ {
				problem = rules[0](d.Children()[0], lo)
			}
		case *arrow.StructType:
			for k, rule := range rules {
				if rule != nil && problem == "" {
					problem = rule(d.Children()[k], d.Offset()+i)
				}
			}
		}
		return problem
	}
}
