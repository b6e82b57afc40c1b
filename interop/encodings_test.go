package interop

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"testing"

	"codeberg.org/sbinet/npyio/npy"
	"github.com/fxamacker/cbor/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

func TestBinary(t *testing.T) {
	values, file := sample(), new(bytes.Buffer)

	err := binary.Write(file, binary.LittleEndian, values)
	require.NoError(t, err)
	raw := bytes.Clone(file.Bytes())
	loaded := make([]half.Half, len(values))
	err = binary.Read(file, binary.LittleEndian, loaded)
	require.NoError(t, err)
	assert.Equal(t, values, loaded)

	clear(loaded)
	half.Decode[half.Half](loaded, raw, binary.LittleEndian)
	assert.Equal(t, values, loaded)
}

func TestNPY(t *testing.T) {
	values, file := sample(), new(bytes.Buffer)

	header := fmt.Sprintf("{'descr': '<f2', 'fortran_order': False, 'shape': (%d,), }", len(values))
	fmt.Fprintf(file, "\x93NUMPY\x01\x00\x76\x00%-117s\n", header) // 128 bytes, of which 0x76 are text
	err := binary.Write(file, binary.LittleEndian, values)
	require.NoError(t, err)
	assert.Equal(t, savedByNumPy, fmt.Sprintf("%x", sha256.Sum256(file.Bytes())))

	r, err := npy.NewReader(file) // reads only the header
	require.NoError(t, err)
	if r.Header.Descr.Type != "'<f2'" || len(r.Header.Descr.Shape) != 1 {
		panic("not a vector of float16")
	}
	loaded := make([]half.Half, r.Header.Descr.Shape[0])
	err = binary.Read(file, binary.LittleEndian, loaded)
	require.NoError(t, err)
	assert.Equal(t, values, loaded)
}

// savedByNumPy is the SHA-256 of what numpy.save writes for the sample.
const savedByNumPy = "d04ae632b12b172c2101f2c977ae1216bc5e6ee59a13fd22318aa9af02d4df05"

func TestCBOR(t *testing.T) {
	values := sample()

	mode, err := cbor.EncOptions{ShortestFloat: cbor.ShortestFloat16}.EncMode()
	require.NoError(t, err)
	wide := make([]float32, len(values))
	half.Convert(wide, values)
	data, err := mode.Marshal(wide) // three bytes a value
	require.NoError(t, err)
	assert.Len(t, data, 1+3*len(values))

	var loaded []float32
	require.NoError(t, cbor.Unmarshal(data, &loaded))
	assert.Equal(t, wide, loaded)

	// By itself a value is a byte string.
	data, err = cbor.Marshal(values)
	require.NoError(t, err)
	assert.Error(t, cbor.Unmarshal(data, &loaded))
	var same []half.Half
	require.NoError(t, cbor.Unmarshal(data, &same))
	assert.Equal(t, values, same)
}

func TestGob(t *testing.T) {
	values, file := sample(), new(bytes.Buffer)

	err := gob.NewEncoder(file).Encode(values)
	require.NoError(t, err)
	var loaded []half.Half
	err = gob.NewDecoder(file).Decode(&loaded)
	require.NoError(t, err)
	assert.Equal(t, values, loaded)
}

func TestTraps(t *testing.T) {
	text, err := json.Marshal(half.BF16FromFloat32(4096))
	require.NoError(t, err)
	assert.Equal(t, "4100", string(text))

	var file bytes.Buffer
	var wrong half.BF16
	require.NoError(t, gob.NewEncoder(&file).Encode(half.FromFloat32(1)))
	require.NoError(t, gob.NewDecoder(&file).Decode(&wrong))
	assert.Equal(t, float32(0.0078125), wrong.Float32())
}
