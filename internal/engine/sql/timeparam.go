package sql

import (
	"slices"
	"strconv"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/sqlc-dev/darkwing/ast"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/column"
	"github.com/ursusbridge/ursusbridge/internal/compute/expr"
	"github.com/ursusbridge/ursusbridge/internal/engine/plan"
	"github.com/ursusbridge/ursusbridge/internal/scalar/chrono"
)

// TimeParamExtension names the Arrow extension type of a parameter that takes the type of its use. Go has one type
// for dates, times of day and instants, and it always counts nanoseconds, so a time.Time cannot say what it means.
//
// The storage is a timestamp in UTC or a duration. A timestamp's metadata is its zone's offset in seconds.
const TimeParamExtension = "ursus.time_parameter"

// timeParam binds a value of TimeParamExtension. It returns nil for any other.
func (b *binder) timeParam(at ast.Node, v *column.Vector) *expr.Const {
	if v.Type.Extension == nil || v.Type.Extension.Name != TimeParamExtension || v.IsNull(0) {
		return nil
	}
	offset, err := strconv.ParseInt(v.Type.Extension.Metadata, 10, 32)
	if err != nil || v.Type.Kind != column.Timestamp && v.Type.Kind != column.Duration {
		fail(at, errs.Invalid, "%s must be a timestamp or a duration, with an offset in seconds", TimeParamExtension)
	}
	param := &expr.Const{Value: v.As(v.Type.Storage())}
	if b.timeParams == nil {
		b.timeParams = map[expr.Expr]time.Duration{}
	}
	b.timeParams[param] = time.Duration(offset) * time.Second
	return param
}

// localPart returns a time parameter's date or time of day in its own zone, if that is what it is being cast to.
// A TIMESTAMP gets the clock of UTC instead, so that it is read back as the same instant.
func (b *binder) localPart(e expr.Expr, to *column.Type) expr.Expr {
	offset, ok := b.timeParams[e]
	if !ok || e.Type().Kind != column.Timestamp {
		return e
	}
	const day = 24 * time.Hour
	clock := chrono.Time(column.At[int64](e.(*expr.Const).Value, 0), e.Type().Unit).Add(offset)
	midnight := clock.Truncate(day)
	switch to.Kind {
	case column.Date:
		days := midnight.Unix() / int64(day/time.Second)
		return &expr.Const{Value: column.Scalar(column.Of(column.Date), int32(days))}
	case column.Time:
		return &expr.Const{Value: column.Scalar(column.TimeOf(arrow.Nanosecond), int64(clock.Sub(midnight)))}
	}
	return e
}

// comparing lists the functions whose arguments are compared with one another.
var comparing = []string{"=", "<>", "<", "<=", ">", ">=", "is distinct from", "is not distinct from", "in", "nullif"}

// adaptCompared is adaptTimeParams for the arguments of a function, if it compares them.
func (b *binder) adaptCompared(at ast.Node, name string, values []operand) []operand {
	if b.timeParams == nil || !slices.Contains(comparing, name) {
		return values
	}
	return b.adaptTimeParams(at, values)
}

// adaptTimeParams casts the time parameters among values to the type of the others. A parameter is then the value
// that a column of that type would store for it, so it finds the row that it was inserted as.
func (b *binder) adaptTimeParams(at ast.Node, values []operand) []operand {
	if b.timeParams == nil {
		return values
	}
	isParam := func(v operand) bool {
		_, ok := b.timeParams[v.Expr]
		return ok
	}
	others := slices.DeleteFunc(slices.Clone(values), isParam)
	if len(others) == len(values) {
		return values
	}
	target := b.common(at, others...)
	adapted := slices.Clone(values)
	for i, v := range values {
		if isParam(v) && adaptsTo(v.Type(), target) {
			adapted[i].Expr = b.cast(at, v.Expr, target, false)
		}
	}
	return adapted
}

func adaptsTo(param, target *column.Type) bool {
	isPart := target.Kind == column.Date || target.Kind == column.Time
	return param.Kind == target.Kind || param.Kind == column.Timestamp && isPart
}

// selectedTimeParam returns the time parameter that a query selects as a column, as in INSERT ... SELECT ?.
// For any other column it returns the column.
func (b *binder) selectedTimeParam(query plan.Node, col expr.Expr) expr.Expr {
	project, ok := query.(*plan.Project)
	if !ok || b.timeParams == nil {
		return col
	}
	for _, item := range project.Items {
		if _, isParam := b.timeParams[item.Expr]; isParam && col == item.Col {
			return item.Expr
		}
	}
	return col
}
