package microfloat

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
)

// String returns the values, as fmt prints a []float32. For a verb such as %.1f, [Widen] them
// first: a type with a field called Format cannot have the method that fmt would need.
func (v Vector) String() string {
	if err := v.check(); err != nil {
		return fmt.Sprintf("<%v>", err)
	}
	values := make([]float32, v.Len)
	if v.Len > 0 {
		Widen(values, v)
	}
	return fmt.Sprint(values)
}

// check passes the zero Vector.
func (v Vector) check() error {
	hasFormat := v.Format != nil && v.Format.codec() != nil
	switch {
	case !hasFormat && v.Len == 0 && len(v.Data) == 0:
		return nil
	case !hasFormat:
		return errors.New("microfloat: the Vector has no Format")
	case v.Len < 0 || len(v.Data) != v.Format.codec().Size(v.Len):
		return fmt.Errorf("microfloat: %d codes of %d bits cannot take %d bytes", v.Len, v.Format.Width(), len(v.Data))
	}
	return nil
}

// A storedVector is a Vector as JSON has it.
type storedVector struct {
	Format json.RawMessage // a built-in format's name, or else a Spec
	Len    int
	Data   []byte
}

// MarshalJSON writes the three fields. Format is a built-in one's name, or else its [Spec].
func (v Vector) MarshalJSON() ([]byte, error) {
	stored, err := v.stored()
	if err != nil {
		return nil, err
	}
	return json.Marshal(stored)
}

func (v Vector) stored() (s storedVector, err error) {
	if err := v.check(); err != nil {
		return s, err
	}
	s = storedVector{Len: v.Len, Data: v.Data}
	if v.Format != nil && v.Format.codec() != nil {
		s.Format, err = v.Format.MarshalJSON()
	}
	return s, err
}

// MarshalJSON writes a built-in format as its name, and any other as its [Spec].
func (f *Format) MarshalJSON() ([]byte, error) {
	switch {
	case f.codec() == nil:
		return nil, errors.New("microfloat: the zero Format is no format")
	case builtIn(f.String()) == f.self():
		return json.Marshal(f.String())
	}
	return json.Marshal(f.Spec())
}

// UnmarshalJSON makes the zero Format into the one that the JSON describes. That has the same [Spec]
// as the format that was written, but is another pointer. A Format that is not zero may be shared,
// so it is never changed: it is an error if the JSON describes another.
func (f *Format) UnmarshalJSON(data []byte) error {
	var known *Format
	if f.codec() != nil {
		known = f
	}
	read, err := readFormat(data, known)
	switch {
	case err != nil || read == nil:
		return err
	case known == nil:
		*f = *read
	case read.Spec() != f.Spec():
		return fmt.Errorf("microfloat: cannot read the format %v into %v, which others may share; read into a nil *Format", read, f)
	}
	return nil
}

// builtIn returns nil for an unknown name.
func builtIn(name string) *Format {
	for _, f := range Formats() {
		if f.String() == name {
			return f
		}
	}
	return nil
}

// UnmarshalJSON gives a built-in format as the same pointer. JSON that names no
// format is read in the one that v has already. An error leaves v alone, and so does null.
func (v *Vector) UnmarshalJSON(data []byte) error {
	var stored *storedVector
	if err := json.Unmarshal(data, &stored); err != nil || stored == nil {
		return err
	}
	return v.restore(stored)
}

func (v *Vector) restore(stored *storedVector) error {
	format, err := readFormat(stored.Format, v.Format)
	if err != nil {
		return err
	}
	read := Vector{format, stored.Len, stored.Data}
	if err := read.check(); err != nil {
		return err
	}
	*v = read
	return nil
}

// readFormat returns known where the text names no format, or describes that one.
func readFormat(text json.RawMessage, known *Format) (*Format, error) {
	var name string
	var spec Spec
	switch {
	case text == nil || string(text) == "null":
		return known, nil
	case json.Unmarshal(text, &name) == nil:
		if f := builtIn(name); f != nil {
			return f, nil
		}
		return nil, fmt.Errorf("microfloat: there is no built-in format %.50q", name)
	}
	if err := json.Unmarshal(text, &spec); err != nil {
		return nil, fmt.Errorf("microfloat: reading a Format: %w", err)
	}
	switch {
	case spec == Spec{} && known == nil:
		return nil, errors.New("microfloat: the JSON names no format, so what reads it must have one")
	case spec == Spec{} || known != nil && known.Spec() == spec:
		return known, nil
	}
	return New(spec)
}

// GobEncode writes the JSON of Format and Len, a newline, and then Data as it is.
func (v Vector) GobEncode() ([]byte, error) {
	stored, err := v.stored()
	if err != nil {
		return nil, err
	}
	stored.Data = nil
	header, err := json.Marshal(stored)
	return append(append(header, '\n'), v.Data...), err
}

// GobDecode acts as [Vector.UnmarshalJSON] does.
func (v *Vector) GobDecode(data []byte) error {
	var stored storedVector
	header, codes, _ := bytes.Cut(data, []byte("\n"))
	if err := json.Unmarshal(header, &stored); err != nil {
		return fmt.Errorf("microfloat: reading a Vector: %w", err)
	}
	stored.Data = bytes.Clone(codes)
	return v.restore(&stored)
}
