package mx

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"slices"

	"github.com/half/half/microfloat"
)

// Format prints the values as fmt prints a []float32, with any verb. %#v prints the fields.
func (b Blocks) Format(state fmt.State, verb rune) {
	if verb == 'v' && state.Flag('#') {
		_, _ = fmt.Fprintf(state, "mx.Blocks{Scheme:mx.%v, Elements:%#v, Scales:%#v, TensorScale:%#v}",
			b.Scheme, b.Elements, b.Scales, b.CurrentTensorScale()) // fmt has no way to take an error.
		return
	}
	if err := b.checkStored(); err != nil {
		_, _ = fmt.Fprintf(state, "<%v>", err)
		return
	}
	values := make([]float32, b.Elements.Len)
	if len(values) > 0 {
		Dequantize(values, &b)
	}
	if verb == 's' {
		verb = 'v'
	}
	_, _ = fmt.Fprintf(state, fmt.FormatString(state, verb), values)
}

// MarshalJSON writes the four fields, with [Blocks.CurrentTensorScale] for the last.
func (b Blocks) MarshalJSON() ([]byte, error) {
	type fields Blocks // This has no methods.
	b.TensorScale = b.CurrentTensorScale()
	return json.Marshal(fields(b))
}

// UnmarshalJSON reads what MarshalJSON writes. It is an error if the parts do not
// suit the Scheme or each other, or if NVFP4 has no TensorScale. An error leaves b alone, and so does null.
func (b *Blocks) UnmarshalJSON(data []byte) error {
	var stored *struct {
		Scheme           Scheme
		Elements, Scales json.RawMessage
		TensorScale      *float32
	}
	if err := json.Unmarshal(data, &stored); err != nil || stored == nil {
		return err
	}
	// The Scheme gives the formats, where the JSON names none.
	read := &Blocks{}
	if stored.Scheme.isValid() {
		read = stored.Scheme.Make(0)
	}
	read.Scheme = stored.Scheme
	if stored.TensorScale != nil {
		read.TensorScale = *stored.TensorScale
	} else if stored.Scheme == NVFP4 {
		return errors.New("mx: reading Blocks: NVFP4 has no TensorScale")
	}
	err := errors.Join(json.Unmarshal(stored.Elements, &read.Elements), json.Unmarshal(stored.Scales, &read.Scales))
	if err != nil {
		return fmt.Errorf("mx: reading Blocks: %w", err)
	}
	return b.restore(read)
}

func (b *Blocks) restore(read *Blocks) error {
	if err := read.checkStored(); err != nil {
		return err
	}
	*b = *read
	return nil
}

// checkStored returns an error unless the parts of b suit its Scheme and each other. The zero Blocks is valid.
func (b *Blocks) checkStored() error {
	switch {
	case b.Scheme == 0 && b.Elements.Len == 0 && b.Scales.Len == 0:
		return nil
	case !b.Scheme.isValid():
		return fmt.Errorf("mx: invalid %v", b.Scheme)
	}
	return b.check(b.Scheme.layout())
}

// gobHeaderLen is the bytes of the Scheme, of TensorScale and of the length.
const gobHeaderLen = 1 + 4 + 8

// GobEncode writes the Scheme, TensorScale and the length, little-endian, and then
// the bytes of the elements and of the scales.
func (b Blocks) GobEncode() ([]byte, error) {
	if err := b.checkStored(); err != nil {
		return nil, err
	}
	header := []byte{byte(b.Scheme)}
	header = binary.LittleEndian.AppendUint32(header, math.Float32bits(b.CurrentTensorScale()))
	header = binary.LittleEndian.AppendUint64(header, uint64(b.Elements.Len))
	return slices.Concat(header, b.Elements.Data, b.Scales.Data), nil
}

// GobDecode acts as [Blocks.UnmarshalJSON] does.
func (b *Blocks) GobDecode(data []byte) error {
	if len(data) < gobHeaderLen {
		return fmt.Errorf("mx: %d bytes are too few for Blocks", len(data))
	}
	read := &Blocks{Scheme: Scheme(data[0]), TensorScale: math.Float32frombits(binary.LittleEndian.Uint32(data[1:]))}
	n, parts := binary.LittleEndian.Uint64(data[5:]), slices.Clone(data[gobHeaderLen:])
	if n > 2*uint64(len(parts)) {
		return fmt.Errorf("mx: %d bytes are too few for %d values", len(parts), n)
	}
	read.Elements.Len = int(n)
	if read.Scheme.isValid() {
		l := read.Scheme.layout()
		size := min(l.element.codec.Size(int(n)), len(parts))
		read.Elements = microfloat.Vector{Format: l.element.Format, Len: int(n), Data: parts[:size:size]}
		read.Scales = microfloat.Vector{Format: l.scale.Format, Len: l.blocks(int(n)), Data: parts[size:]}
	}
	return b.restore(read)
}
