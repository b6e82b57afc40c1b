package half_test

import (
	"bytes"
	"database/sql"
	"database/sql/driver"
	"encoding/binary"
	"encoding/gob"
	"encoding/hex"
	"encoding/json"
	"flag"
	"log/slog"
	"math"
	"runtime"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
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
	for _, bad := range []string{`1e5`, `"1e5"`, `"nan"`, `"Inf"`, `""`, `"0x1p0"`, `true`, `[1]`, `{}`} {
		require.Error(t, json.Unmarshal([]byte(`{"H":`+bad+`}`), &back), bad)
		assert.Equal(t, sampleRecord().H, back.H, bad)
	}
	target := "struct field record.H"
	if strings.Contains(runtime.Version(), "jsonv2") {
		target = "value" // that decoder adds no field to an Unmarshaler's error
	}
	assert.EqualError(t, json.Unmarshal([]byte(`{"H":1e5}`), &back),
		"json: cannot unmarshal number 1e5 into Go "+target+" of type half.Half")
	assert.EqualError(t, json.Unmarshal([]byte(`true`), new(half.BF16)),
		"json: cannot unmarshal bool into Go value of type half.BF16")
}

func TestEveryKindOfKeyComesBackFromJSON(t *testing.T) {
	keyed := map[half.Half]int{half.Inf[half.Half](1): 1, half.Inf[half.Half](-1): 2, half.NaN[half.Half](): 3, {}: 4}
	var back map[half.Half]int
	require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(keyed)), &back))
	assert.Equal(t, keyed, back)
}

func TestAnOverflowOfEitherSignIsNotScanned(t *testing.T) {
	for _, sign := range []int{1, -1} {
		var h half.Half
		require.ErrorIs(t, h.Scan(float64(sign)*1e5), strconv.ErrRange)
		assert.Zero(t, h)
		require.NoError(t, h.Scan(math.Inf(sign)))
		assert.True(t, h.IsInf(sign))
	}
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

// The first release wrote this stream.
func TestStoredGobOpens(t *testing.T) {
	stream := fixture.Must(hex.DecodeString("387f030101067265636f726401ff8000010401014801ff820001014201ff860001054b6579656401ff8800010651756f74656401ff8200000010ff810601010448616c6601ff820000001aff850201010b5b5d68616c662e4246313601ff860001ff84000010ff83060101044246313601ff8400000029ff87040101176d61705b68616c662e48616c665d68616c662e4246313601ff880001ff8201ff8400001eff800102662e010302d7330282e1024a71010102ff7b020040010200be00"))
	var back record
	require.NoError(t, gob.NewDecoder(bytes.NewReader(stream)).Decode(&back))
	assert.Equal(t, sampleRecord(), back)
}

func TestEncodingBinary(t *testing.T) {
	type vertex struct {
		Position [2]half.Half
		Weight   half.BF16
	}
	data, got := []byte{0x3c, 0, 0xfc, 1, 0xc0, 0}, make([]vertex, 1)
	require.NoError(t, binary.Read(bytes.NewReader(data), binary.BigEndian, got))
	assert.Equal(t, vertex{[2]half.Half{half.FromFloat32(1), half.FromBits(0xfc01)}, half.BF16FromFloat32(-2)}, got[0])
	assert.Equal(t, data, fixture.Must(binary.Append(nil, binary.BigEndian, got)))
}

func TestSQL(t *testing.T) {
	assert.Equal(t, 65504.0, fixture.Must(driver.DefaultParameterConverter.ConvertValue(half.FromFloat32(65504))))
	assert.Equal(t, 4096.0, fixture.Must(driver.DefaultParameterConverter.ConvertValue(half.BF16FromFloat32(4096))))

	// Each is just above a tie, which rounding twice would lose.
	for _, c := range []struct {
		src  driver.Value
		want uint16
	}{
		{1 + 0x1p-8 + 0x1p-50, 0x3f81}, {float32(1 + 0x1p-8 + 0x1p-23), 0x3f81},
		{int64(1<<60 + 1<<52 + 1), 0x5d81}, {uint64(1<<63 + 1<<55 + 1), 0x5f01},
		{"1.003906250000000000000001", 0x3f81}, {[]byte("-1.003906250000000000000001"), 0xbf81},
		{math.Inf(-1), 0xff80}, {"NaN", 0x7fc0}, {"Infinity", 0x7f80},
	} {
		var b half.BF16
		require.NoError(t, b.Scan(c.src))
		assert.Equal(t, c.want, b.Bits(), c.src)
	}

	h := half.FromFloat32(7)
	for cause, src := range map[string]driver.Value{
		"NULL": nil, "a bool": true, "invalid syntax": "seven", "65520: value out of range": 65520.0,
		`"70000": value out of range`: int64(70000),
	} {
		require.ErrorContains(t, h.Scan(src), cause)
		assert.Equal(t, half.FromFloat32(7), h)
	}

	var optional sql.Null[half.Half]
	require.NoError(t, optional.Scan(0.5))
	assert.Equal(t, 0.5, fixture.Must(optional.Value()))
	require.NoError(t, optional.Scan(nil))
	assert.False(t, optional.Valid)
}

func TestViewsOfBytes(t *testing.T) {
	words := make([]float64, 2, 3)
	raw := half.ViewBytes(words)
	assert.Equal(t, []int{16, 24}, []int{len(raw), cap(raw)})
	codes := fixture.Must(half.ViewAs[half.BF16](raw[2:6:9]))
	codes[1] = half.BF16FromFloat32(1)
	assert.Equal(t, uint16(0x3f80), binary.NativeEndian.Uint16(raw[4:]))
	assert.Equal(t, []int{2, 2}, []int{len(codes), cap(codes)})
	assert.Empty(t, fixture.Must(half.ViewAs[float32](raw[1:1])))
	assert.Empty(t, half.ViewBytes[half.Half](nil))

	_, err := half.ViewAs[half.Half](raw[:3])
	require.EqualError(t, err, "half: 3 bytes are not a whole number of half.Half values")
	_, err = half.ViewAs[float32](raw[2:6])
	require.ErrorContains(t, err, "misaligned")
}
