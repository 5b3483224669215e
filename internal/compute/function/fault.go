package function

import (
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// Inside this package a fault is raised as a panic, and the exported entry points turn it back into an error. That is
// what lets an entry of the table be a plain Go function such as math.Sqrt or strings.Repeat.

// fail raises a fault in a value.
func fail(format string, args ...any) { panic(errs.New(errs.Data, format, args...)) }

// refuse raises a fault in the call itself.
func refuse(format string, args ...any) { panic(errs.New(errs.Invalid, format, args...)) }

// raiseIf raises err, if there is one.
func raiseIf(err error) {
	if err != nil {
		panic(errs.Default(errs.Invalid, err))
	}
}

// must returns value, unless there is an error to raise.
func must[T any](value T, err error) T {
	raiseIf(err)
	return value
}
