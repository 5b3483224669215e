package delta

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/lake"
)

// A table's conditions are in Spark's SQL, and our engine speaks DuckDB's. This file passes on only the words that mean
// the same in both. It leaves out division, which differs for zero, casts, which round in other ways, and whatever
// depends on the time zone of a session.

// token matches a name, a string without escapes, a number, an operator, or else one character.
var token = regexp.MustCompile("[\\pL_][\\pL\\pN_]*|`(?:[^`]|``)*`|'[^'\\\\]*'|" +
	`"[^"\\]*"|[0-9]+(?:\.[0-9]+)?[\pL\pN_.]*|<=>|<=|>=|<>|!=|==|--|\S`)

var (
	plainName   = regexp.MustCompile(`^[a-z_][a-z0-9_]*$`)
	plainNumber = regexp.MustCompile(`^[0-9]+(\.[0-9]+)?$`)

	arithmetic = []string{"+", "-", "*", "%"}
	// sharedWords are the keywords and the operators that need no change.
	sharedWords = slices.Concat(arithmetic, strings.Fields(
		"and or not is null true false in between like case when then else end = < > <= >= <> != ( ) ,"))
	respelled = map[string]string{"==": "=", "<=>": "is not distinct from"}
	// sharedFunctions has our name for each function.
	sharedFunctions = map[string]string{
		"abs": "abs", "coalesce": "coalesce", "length": "length", "char_length": "length", "character_length": "length",
		"year": "year", "month": "month", "day": "day", "hour": "hour",
	}
)

// translation is a condition in our SQL, over columns that stand for some fields.
type translation struct {
	sql      string
	operands []lake.Path
}

func operandName(i int) string { return fmt.Sprint("c", i) }

func (t *translation) columns() []column.Field {
	columns := make([]column.Field, len(t.operands))
	for i, path := range t.operands {
		columns[i] = column.Field{Name: operandName(i), Type: path.Leaf().Type}
	}
	return columns
}

type translator struct {
	translation
	fields []*lake.Field
	rest   []string // the tokens that are left

	// Each of these means the same to Spark as to us, but some combinations of them may not.
	hasInstant, hasLocalTime, hasFloat, hasArithmetic bool
}

func uncertain(what string) error { return fmt.Errorf("%s may mean something else to Spark", what) }

// translate refuses a condition whose meaning it is not sure of.
func translate(condition string, fields []*lake.Field) (*translation, error) {
	t := &translator{fields: fields, rest: token.FindAllString(condition, -1)}
	var words []string
	open := 0
	for len(t.rest) > 0 && open >= 0 {
		word, err := t.next()
		if err != nil {
			return nil, err
		}
		open += int(column.Bit(word == "(")) - int(column.Bit(word == ")"))
		words = append(words, word)
	}
	switch {
	case open != 0:
		return nil, errors.New("its parentheses do not match")
	case t.hasInstant && t.hasLocalTime:
		return nil, errors.New("it may depend on the time zone")
	case t.hasFloat && t.hasArithmetic:
		return nil, uncertain("arithmetic on a FLOAT")
	}
	t.sql = strings.Join(words, " ")
	return &t.translation, nil
}

// peek returns the next token in lower case, or "".
func (t *translator) peek() string {
	if len(t.rest) == 0 {
		return ""
	}
	return strings.ToLower(t.rest[0])
}

func (t *translator) follows(words ...string) bool {
	return len(t.rest) >= len(words) && slices.EqualFunc(t.rest[:len(words)], words, strings.EqualFold)
}

func (t *translator) take() string {
	taken := t.rest[0]
	t.rest = t.rest[1:]
	return taken
}

func isString(token string) bool { return len(token) > 1 && token[0] == '\'' }

// next translates one word, which takes several tokens if it is the path of a field.
func (t *translator) next() (string, error) {
	word := t.peek()
	text := t.take()
	switch {
	case word == "like" && !isString(t.peek()): // A backslash in a column's value would escape for Spark alone.
		return "", uncertain("a pattern that is not constant")
	case word == "distinct" && t.peek() == "from": // By itself, FROM would start a query.
		return word + " " + t.take(), nil
	case slices.Contains(sharedWords, word):
		t.hasArithmetic = t.hasArithmetic || slices.Contains(arithmetic, word)
		return word, nil
	case respelled[word] != "":
		return respelled[word], nil
	case plainNumber.MatchString(word), word == "date" && isString(t.peek()):
		return word, nil
	case isString(text):
		t.hasLocalTime = true
		return text, nil
	case t.peek() == "(" && sharedFunctions[word] != "":
		t.hasLocalTime = true
		return sharedFunctions[word], nil
	case t.peek() == "(":
		return "", uncertain(text)
	}
	return t.operand(text)
}

// fieldSpelled returns the field that a token names, or nil. To Spark, double quotes make a string. delta-rs puts them
// around exactly the names that are not plain lower case, so they count only around such a name of a field.
func fieldSpelled(fields []*lake.Field, token string) *lake.Field {
	switch token[0] {
	case '`':
		return fieldNamed(fields, strings.ReplaceAll(strings.TrimSuffix(token[1:], "`"), "``", "`"))
	case '"':
		name := strings.Trim(token, `"`)
		if f := fieldNamed(fields, name); f != nil && f.Name == name && !plainName.MatchString(name) {
			return f
		}
		return nil
	}
	return fieldNamed(fields, token)
}

// operand translates the path of a field, given its first name.
func (t *translator) operand(name string) (string, error) {
	var path lake.Path
	for fields := t.fields; ; {
		f := fieldSpelled(fields, name)
		if f == nil {
			return "", fmt.Errorf("%s is no column, or may mean something else to Spark", name)
		}
		path = append(path, f)
		if t.peek() != "." || len(t.rest) == 1 || f.Type.Kind != column.Struct {
			break
		}
		t.take()
		name = t.take()
		fields = f.Children
	}
	at := slices.IndexFunc(t.operands, func(other lake.Path) bool { return other.Leaf() == path.Leaf() })
	if at < 0 {
		at = len(t.operands)
		t.operands = append(t.operands, path)
	}
	typ := path.Leaf().Type
	switch {
	case t.follows("is", "null") || t.follows("is", "not", "null"):
	case typ.IsNested():
		return "", uncertain("comparing the nested column " + path.String())
	case typ.Kind == column.Timestamp && typ.Zone != "":
		t.hasInstant = true
	case typ.Kind == column.Timestamp || typ.Kind == column.Date:
		t.hasLocalTime = true
	case typ.Kind == column.Float32: // Spark compares it with a decimal as a double.
		t.hasFloat = true
		return "cast(" + operandName(at) + " as double)", nil
	}
	return operandName(at), nil
}
