package capi

// #include "capi.h"
import "C"

import (
	"runtime"
	"slices"
	"strconv"
	"unsafe"

	"github.com/apache/arrow-adbc/go/adbc"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
)

// gauges are integer options that describe the whole library, for finding leaks from a client.
var gauges = map[string]func() int64{
	"ursus.debug.handles":    liveHandles.Load,
	"ursus.debug.goroutines": func() int64 { return int64(runtime.NumGoroutine()) },
}

// earlyOptions holds, in order and as text, what is set between an object's New and its Init.
type earlyOptions []earlyOption

type earlyOption struct{ key, text string }

func (o *earlyOptions) SetOption(key, value string) error {
	*o = append(*o, earlyOption{key, value})
	return nil
}

func (o *earlyOptions) SetOptionBytes(key string, value []byte) error {
	return o.SetOption(key, string(value))
}

func (o *earlyOptions) SetOptionInt(key string, value int64) error {
	return o.SetOption(key, strconv.FormatInt(value, 10))
}

func (o *earlyOptions) SetOptionDouble(key string, value float64) error {
	return o.SetOption(key, strconv.FormatFloat(value, 'f', -1, 64))
}

func (o *earlyOptions) GetOption(key string) (string, error) {
	for _, option := range slices.Backward(*o) {
		if option.key == key {
			return option.text, nil
		}
	}
	return "", errs.New(errs.NotFound, "option %q has not been set", key)
}

func (o *earlyOptions) GetOptionBytes(key string) ([]byte, error) {
	text, err := o.GetOption(key)
	return []byte(text), err
}

func (o *earlyOptions) GetOptionInt(key string) (int64, error) {
	text, err := o.GetOption(key)
	if err != nil {
		return 0, err
	}
	n, err := strconv.ParseInt(text, 10, 64)
	return n, errs.Default(errs.Invalid, err)
}

func (o *earlyOptions) GetOptionDouble(key string) (float64, error) {
	text, err := o.GetOption(key)
	if err != nil {
		return 0, err
	}
	f, err := strconv.ParseFloat(text, 64)
	return f, errs.Default(errs.Invalid, err)
}

// withOption serves a database, a connection and a statement alike.
func withOption(o *C.struct_AdbcObject, key *C.char, e *cError, call func(adbc.GetSetOptions, string) error) C.uint8_t {
	return with(o, e, func(v interface{ options() adbc.GetSetOptions }) error {
		if key == nil {
			return errNull("the option's key")
		}
		return call(v.options(), C.GoString(key))
	})
}

//export ursusSetOption
func ursusSetOption(o *C.struct_AdbcObject, key, value *C.char, e *C.struct_AdbcError) C.uint8_t {
	// A NULL value clears an option, as the empty string does.
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		return v.SetOption(key, C.GoString(value))
	})
}

//export ursusSetOptionBytes
func ursusSetOptionBytes(
	o *C.struct_AdbcObject, key *C.char, value unsafe.Pointer, n C.size_t, e *C.struct_AdbcError,
) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		b, err := goBytes(value, n)
		if err != nil {
			return err
		}
		return v.SetOptionBytes(key, b)
	})
}

//export ursusSetOptionInt
func ursusSetOptionInt(o *C.struct_AdbcObject, key *C.char, value C.int64_t, e *C.struct_AdbcError) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		return v.SetOptionInt(key, int64(value))
	})
}

//export ursusSetOptionDouble
func ursusSetOptionDouble(o *C.struct_AdbcObject, key *C.char, value C.double, e *C.struct_AdbcError) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		return v.SetOptionDouble(key, float64(value))
	})
}

//export ursusGetOption
func ursusGetOption(
	o *C.struct_AdbcObject, key *C.char, out unsafe.Pointer, n *C.size_t, e *C.struct_AdbcError,
) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		text, err := v.GetOption(key)
		if err != nil {
			return err
		}
		return fillBuffer(out, n, append([]byte(text), 0))
	})
}

//export ursusGetOptionBytes
func ursusGetOptionBytes(
	o *C.struct_AdbcObject, key *C.char, out unsafe.Pointer, n *C.size_t, e *C.struct_AdbcError,
) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		b, err := v.GetOptionBytes(key)
		if err != nil {
			return err
		}
		return fillBuffer(out, n, b)
	})
}

//export ursusGetOptionInt
func ursusGetOptionInt(o *C.struct_AdbcObject, key *C.char, out *C.int64_t, e *C.struct_AdbcError) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		if gauge, ok := gauges[key]; ok {
			return store(out, C.int64_t(gauge()), nil)
		}
		n, err := v.GetOptionInt(key)
		return store(out, C.int64_t(n), err)
	})
}

//export ursusGetOptionDouble
func ursusGetOptionDouble(o *C.struct_AdbcObject, key *C.char, out *C.double, e *C.struct_AdbcError) C.uint8_t {
	return withOption(o, key, e, func(v adbc.GetSetOptions, key string) error {
		f, err := v.GetOptionDouble(key)
		return store(out, C.double(f), err)
	})
}

// store writes a value to where C wants it, unless err is set.
func store[T any](out *T, value T, err error) error {
	if err != nil {
		return err
	}
	if out == nil {
		return errNull("the place for the value")
	}
	*out = value
	return nil
}

// fillBuffer always reports the value's length, and writes the value only if all of it fits.
func fillBuffer(out unsafe.Pointer, n *C.size_t, value []byte) error {
	if n == nil {
		return errNull("the length")
	}
	if out != nil && C.size_t(len(value)) <= *n {
		copy(unsafe.Slice((*byte)(out), len(value)), value)
	}
	*n = C.size_t(len(value))
	return nil
}
