package half

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
)

func unmarshalText[T Any16](dst *T, text []byte) error {
	x, err := Parse[T](string(text))
	if err == nil {
		*dst = x
	}
	return err
}

func marshalJSON[T Any16](x T) ([]byte, error) { return json.Marshal(shortest(x)) }

func unmarshalJSON[T Any16](dst *T, data []byte) error {
	// These are what a map's keys become, where they are no JSON numbers.
	if text := string(data); text == `"+Inf"` || text == `"-Inf"` || text == `"NaN"` {
		return unmarshalText(dst, data[1:len(data)-1])
	}
	// A json.Number takes quoted numbers too, as map keys and the ",string" tag need.
	var number json.Number
	err := json.Unmarshal(data, &number)
	if typeErr, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		typeErr.Type = reflect.TypeFor[T]()
	}
	if err != nil || number == "" {
		return err
	}
	if unmarshalText(dst, []byte(number)) != nil {
		return &json.UnmarshalTypeError{Value: "number " + number.String(), Type: reflect.TypeFor[T]()}
	}
	return nil
}

func unmarshalBinary[T Any16](dst *T, data []byte) error {
	if len(data) != 2 {
		return fmt.Errorf("half: a binary %T is 2 bytes, not %d", *dst, len(data))
	}
	*dst = fromBits[T](binary.LittleEndian.Uint16(data))
	return nil
}
