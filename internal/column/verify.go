package column

import (
	"errors"
	"fmt"

	"github.com/ursusbridge/ursusbridge/internal/base/errs"
	"github.com/ursusbridge/ursusbridge/internal/base/invariants"
)

// Verify panics if v breaks a rule in the doc of Vector or of its layout. It does nothing unless the build has the
// invariants tag. It is called wherever a vector enters the engine, is joined to others, is stored, or leaves.
func (v *Vector) Verify() {
	if !invariants.Enabled {
		return
	}
	if err := v.fault(); err != nil {
		panic(errs.New(errs.Internal, "a vector of %s with %d rows in layout %d: %w", v.Type, v.Len, v.Layout, err))
	}
}

func (v *Vector) fault() error {
	if v.Valid != nil && len(v.Valid) < bitmapBytes(v.Len) {
		return errors.New("its validity is too short")
	}
	if !v.Type.allows(v.Layout) {
		return errors.New("its type does not have that layout")
	}
	if v.Layout == Const {
		return v.constFault()
	}
	if len(v.Data) < v.dataBytes() {
		return fmt.Errorf("it has %d bytes of data, and needs %d", len(v.Data), v.dataBytes())
	}
	switch {
	case v.Layout == Dict:
		return v.dictFault()
	case v.Layout == Views:
		return v.viewsFault()
	case v.Type.IsBytes():
		return offsetsFault(v.Offsets(), len(v.Chars))
	}
	return v.kidsFault()
}

func (t *Type) allows(layout Layout) bool {
	switch layout {
	case Dict, Views:
		return t.IsBytes()
	case Narrow:
		return t.Physical() == Int128
	case AsArrow:
		return t.Physical() == Int128 || t.isTime32()
	}
	return true
}

// dataBytes returns the least length of Data, for any layout but Const.
func (v *Vector) dataBytes() int {
	switch {
	case v.Type.Kind == Bool:
		return bitmapBytes(v.Len)
	case v.hasOffsets():
		return offsetBytes * (v.Len + 1)
	}
	return v.Len * v.stride()
}

func (v *Vector) constFault() error {
	if v.Base.Len != 1 {
		return fmt.Errorf("its constant has %d rows", v.Base.Len)
	}
	return v.Base.fault()
}

func (v *Vector) dictFault() error {
	if v.Base.Layout != Flat && v.Base.Layout != Views || v.Base.NullCount() > 0 {
		return errors.New("its dictionary is not plain values without nulls")
	}
	for i, code := range v.Codes() {
		nullWithoutValues := v.Base.Len == 0 && v.IsNull(i)
		if uint(code) >= uint(v.Base.Len) && !nullWithoutValues {
			return fmt.Errorf("row %d has the code %d, outside its %d values", i, code, v.Base.Len)
		}
	}
	return v.Base.fault()
}

func (v *Vector) viewsFault() error {
	views := v.Views()
	for i := range views {
		if problem := views[i].Problem(v.Blocks); problem != "" {
			return fmt.Errorf("view %d %s", i, problem)
		}
	}
	return nil
}

func offsetsFault(offsets []int32, size int) error {
	var last int32
	for i, offset := range offsets {
		if offset < last || int(offset) > size {
			return fmt.Errorf("offset %d is %d, after %d, with %d bytes or elements in all", i, offset, last, size)
		}
		last = offset
	}
	return nil
}

func (v *Vector) kidsFault() error {
	if len(v.Kids) != len(v.Type.Fields) {
		return fmt.Errorf("it has %d children", len(v.Kids))
	}
	for i, kid := range v.Kids {
		if err := kid.fault(); err != nil {
			return fmt.Errorf("child %d: %w", i, err)
		}
		switch {
		case v.Type.Physical() == List:
			return offsetsFault(v.Offsets(), kid.Len)
		case v.Type.Kind == Array && kid.Len != v.Len*int(v.Type.Size), v.Type.Kind == Struct && kid.Len != v.Len:
			return fmt.Errorf("child %d has %d rows", i, kid.Len)
		}
	}
	return nil
}
