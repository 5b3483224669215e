package errs

import "runtime/debug"

// Recover turns a panic into an error. Defer it at every entry point and in every goroutine.
func Recover(err *error) {
	if value := recover(); value != nil {
		*err = FromPanic(value)
	}
}

// Finish is Recover for a public function that works with files. It also makes their faults match ErrIO.
func Finish(err *error) {
	if value := recover(); value != nil {
		*err = FromPanic(value)
	}
	if *err != nil {
		*err = markSystemError(*err)
	}
}

// FromPanic makes an Internal error of what recover returned. Code that has no error result, such as a kernel at a
// size limit, panics with an *Error, and that error keeps its kind.
func FromPanic(value any) error {
	if err, ok := value.(*Error); ok {
		return err
	}
	return New(Internal, "internal error: %v\n%s", value, debug.Stack())
}
