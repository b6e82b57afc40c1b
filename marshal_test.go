package half_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"flag"
	"log/slog"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

type record struct {
	H      half.Half
	B      []half.BF16
	Keyed  map[half.Half]half.BF16
	Quoted half.Half `json:",string"` //nolint:staticcheck // the tag is what is tested
}

func sampleRecord() record {
	h, b := half.FromFloat32, half.BF16FromFloat32
	return record{h(0.1), []half.BF16{b(1e-7), b(-3e20), b(1e30)}, map[half.Half]half.BF16{h(65504): b(2)}, h(-1.5)}
}

func TestJSON(t *testing.T) {
	data, err := json.Marshal(sampleRecord())
	require.NoError(t, err)
	assert.Equal(t, `{"H":0.1,"B":[1e-7,-300000000000000000000,1e+30],"Keyed":{"65500":2},"Quoted":-1.5}`, string(data))
	var back record
	require.NoError(t, json.Unmarshal(data, &back))
	require.NoError(t, json.Unmarshal([]byte(`{"H":null,"Quoted":"-1.5"}`), &back))
	assert.Equal(t, sampleRecord(), back)

	var unsupported *json.UnsupportedValueError
	for _, h := range []half.Half{half.NaN[half.Half](), half.Inf[half.Half](-1)} {
		_, err = json.Marshal(h)
		assert.ErrorAs(t, err, &unsupported)
	}
	for _, bad := range []string{`1e5`, `"1e5"`, `"NaN"`, `"Inf"`, `""`, `"0x1p0"`, `true`, `[1]`, `{}`} {
		require.Error(t, json.Unmarshal([]byte(`{"H":`+bad+`}`), &back), bad)
		assert.Equal(t, sampleRecord().H, back.H, bad)
	}
	assert.EqualError(t, json.Unmarshal([]byte(`{"H":1e5}`), &back),
		"json: cannot unmarshal number 1e5 into Go struct field record.H of type half.Half")
	assert.EqualError(t, json.Unmarshal([]byte(`true`), new(half.BF16)), "json: cannot unmarshal bool into Go value of type half.BF16")
}

func TestBinary(t *testing.T) {
	signalling := half.FromBits(0xfc01)
	data, err := signalling.MarshalBinary()
	require.NoError(t, err)
	assert.Equal(t, []byte{0x01, 0xfc}, data)
	data, err = half.BF16FromFloat32(1).AppendBinary(data)
	require.NoError(t, err)
	assert.Equal(t, []byte{0x01, 0xfc, 0x80, 0x3f}, data)

	var h half.Half
	require.NoError(t, h.UnmarshalBinary(data[:2]))
	require.EqualError(t, h.UnmarshalBinary(data[1:]), "half: a binary half.Half is 2 bytes, not 3")
	assert.Equal(t, signalling, h)

	var stream bytes.Buffer
	var back record
	require.NoError(t, gob.NewEncoder(&stream).Encode(sampleRecord()))
	require.NoError(t, gob.NewDecoder(&stream).Decode(&back))
	assert.Equal(t, sampleRecord(), back)
}

func TestFlagsAndLogs(t *testing.T) {
	var rate half.BF16
	flags := flag.NewFlagSet("", flag.ContinueOnError)
	flags.TextVar(&rate, "rate", half.BF16FromFloat32(1), "")
	require.NoError(t, flags.Parse([]string{"-rate", "0.3"}))
	require.ErrorIs(t, rate.UnmarshalText([]byte("1e39")), strconv.ErrRange)
	require.ErrorIs(t, rate.UnmarshalText([]byte("fast")), strconv.ErrSyntax)

	var log bytes.Buffer
	slog.New(slog.NewTextHandler(&log, nil)).Info("step", "rate", rate)
	slog.New(slog.NewJSONHandler(&log, nil)).Info("step", "rate", rate)
	assert.Contains(t, log.String(), "rate=0.3\n")
	assert.Contains(t, log.String(), `"rate":0.3}`)
}
