package half

import (
	"database/sql/driver"
	"fmt"
	"math"
	"strconv"
)

// Value implements [driver.Valuer] with the exact value, as a float64.
func (h Half) Value() (driver.Value, error) { return h.Float64(), nil }

// Value implements [driver.Valuer] with the exact value, as a float64.
func (b BF16) Value() (driver.Value, error) { return b.Float64(), nil }

// Scan implements [database/sql.Scanner]. It rounds a float, an integer or
// decimal text once, to nearest even. NULL is an error (use sql.Null[Half]), and
// so is a finite number that is too large. An error leaves h alone.
func (h *Half) Scan(src any) error { return scan(h, src) }

// Scan implements [database/sql.Scanner], as [Half.Scan] does.
func (b *BF16) Scan(src any) error { return scan(b, src) }

func scan[T Any16](dst *T, src driver.Value) (err error) {
	switch v := src.(type) {
	case float32:
		return scan(dst, float64(v))
	case float64:
		if x := From[T](v, Rounding{}); !x.IsInf(0) || math.IsInf(v, 0) {
			*dst = x
		} else {
			err = fmt.Errorf("%v: %w", v, strconv.ErrRange)
		}
	case int, int8, int16, int32, int64, uint, uint8, uint16, uint32, uint64:
		// As text, since a float64 would round a long integer once already.
		err = unmarshalText(dst, fmt.Append(nil, v))
	case string:
		err = unmarshalText(dst, []byte(v))
	case []byte:
		err = unmarshalText(dst, v)
	case nil:
		return fmt.Errorf("half: cannot scan NULL into a %T", *dst)
	default:
		return fmt.Errorf("half: cannot scan a %T into a %T", src, *dst)
	}
	if err != nil {
		return fmt.Errorf("half: cannot scan into a %T: %w", *dst, err)
	}
	return nil
}
