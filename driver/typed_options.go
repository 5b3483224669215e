package driver

import (
	"strconv"

	"github.com/ursusbridge/ursusbridge/driver/internal/adbcerr"
	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// typedOptions is adbc.GetSetOptions over options that are text.
type typedOptions struct {
	get func(key string) (value string, known bool)
	set func(key, value string) error
}

// SetOption sets an option. An unknown one is NOT_IMPLEMENTED.
func (o *typedOptions) SetOption(key, value string) (err error) {
	defer adbcerr.Finish(&err, "")
	return o.set(key, value)
}

// SetOptionBytes is SetOption for bytes.
func (o *typedOptions) SetOptionBytes(key string, value []byte) error {
	return o.SetOption(key, string(value))
}

// SetOptionInt is SetOption for an integer.
func (o *typedOptions) SetOptionInt(key string, value int64) error {
	return o.SetOption(key, strconv.FormatInt(value, 10))
}

// SetOptionDouble is SetOption for a float.
func (o *typedOptions) SetOptionDouble(key string, value float64) error {
	return o.SetOption(key, strconv.FormatFloat(value, 'f', -1, 64))
}

// GetOption returns an option. An unknown one is NOT_FOUND.
func (o *typedOptions) GetOption(key string) (string, error) {
	return getAs(o, key, func(s string) (string, error) { return s, nil })
}

// GetOptionBytes is GetOption as bytes.
func (o *typedOptions) GetOptionBytes(key string) ([]byte, error) {
	return getAs(o, key, func(s string) ([]byte, error) { return []byte(s), nil })
}

// GetOptionInt is GetOption for an option that is an integer.
func (o *typedOptions) GetOptionInt(key string) (int64, error) {
	return getAs(o, key, func(s string) (int64, error) { return strconv.ParseInt(s, 10, 64) })
}

// GetOptionDouble is GetOption for an option that is a number.
func (o *typedOptions) GetOptionDouble(key string) (float64, error) {
	return getAs(o, key, func(s string) (float64, error) { return strconv.ParseFloat(s, 64) })
}

func getAs[T any](o *typedOptions, key string, parse func(string) (T, error)) (value T, err error) {
	defer adbcerr.Finish(&err, "")
	text, known := o.get(key)
	if !known {
		return value, errs.New(errs.NotFound, "unknown option %q", key)
	}
	value, err = parse(text)
	if err != nil {
		return value, errs.New(errs.NotFound, "the option %q is not a number", key)
	}
	return value, nil
}
