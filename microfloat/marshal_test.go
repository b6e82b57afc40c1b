package microfloat_test

import (
	"bytes"
	"encoding/gob"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	mf "github.com/half/half/microfloat"
)

func TestVectorsTravelWhole(t *testing.T) {
	// The second has a built-in format's name, and another layout.
	mine := []mf.Spec{{ExponentBits: 2, MantissaBits: 2, Unsigned: true}, {Name: "E5M2", ExponentBits: 3, MantissaBits: 3}}
	for i, f := range append(mf.Formats(), fixture.Must(mf.New(mine[0])), fixture.Must(mf.New(mine[1]))) {
		v := f.Make(5)
		mf.Pack(v, []byte{1, '\n', 3, 4, 5})
		var fromJSON, fromGob mf.Vector
		var stream bytes.Buffer
		require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(v)), &fromJSON))
		require.NoError(t, gob.NewEncoder(&stream).Encode(v))
		require.NoError(t, gob.NewDecoder(&stream).Decode(&fromGob))
		for _, back := range []mf.Vector{fromJSON, fromGob} {
			assert.Equal(t, []any{f.Spec(), v.Len, v.Data}, []any{back.Format.Spec(), back.Len, back.Data})
			assert.Equal(t, i < len(mf.Formats()), back.Format == f)
		}
	}
	var zero mf.Vector
	require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(zero)), &zero))
	assert.Zero(t, zero)
}

func TestVectorJSON(t *testing.T) {
	v := mf.Vector{Format: mf.E2M1FN, Len: 3, Data: []byte{0x21, 0x0f}}
	assert.Equal(t, "[0.5 1 -6]", fmt.Sprint(v))
	assert.JSONEq(t, `{"Format":"E2M1FN","Len":3,"Data":"IQ8="}`, string(fixture.Must(json.Marshal(v))))

	const withoutFormat = `{"Format":{},"Len":3,"Data":"IQ8="}` // as the release at commit cd0d13c wrote it
	back := mf.Vector{Format: mf.E2M1FN}
	require.NoError(t, json.Unmarshal([]byte(withoutFormat), &back))
	assert.Equal(t, v, back)
	assert.ErrorContains(t, json.Unmarshal([]byte(withoutFormat), new(mf.Vector)), "names no format")

	for text, cause := range map[string]string{
		`{"Format":"E2M1FN","Len":5,"Data":"IQ8="}`:           "5 codes of 4 bits cannot take 2 bytes",
		`{"Format":"E2M1FN","Len":-1,"Data":""}`:              "-1 codes",
		`{"Format":"E9M9","Len":2,"Data":"IQ8="}`:             `no built-in format "E9M9"`,
		`{"Format":{"ExponentBits":9},"Len":2,"Data":"IQ8="}`: "more than 8 bits",
	} {
		assert.ErrorContains(t, json.Unmarshal([]byte(text), &back), cause)
	}
	assert.Error(t, back.GobDecode(fixture.Must(mf.E5M2.Make(4).GobEncode())[:36]))
	require.NoError(t, json.Unmarshal([]byte("null"), &back))
	assert.Equal(t, v, back)

	_, err := json.Marshal(mf.Vector{Format: mf.E5M2, Len: 1})
	assert.ErrorContains(t, err, "cannot take 0 bytes")
}

func TestAVectorDoesNotKeepGobsBuffer(t *testing.T) {
	sent := mf.Vector{Format: mf.E4M3FN, Len: 3, Data: []byte{1, 2, 3}}
	buffer := fixture.Must(sent.GobEncode())
	var got mf.Vector
	require.NoError(t, got.GobDecode(buffer))
	clear(buffer)
	assert.Equal(t, sent.Data, got.Data)
}

func TestAFormatTravelsByItself(t *testing.T) {
	type settings struct{ Format *mf.Format }
	namesake := fixture.Must(mf.New(mf.Spec{Name: "E2M5FN", ExponentBits: 2, MantissaBits: 5, BiasOffset: 3}))
	for _, f := range []*mf.Format{mf.E2M5FN, namesake} {
		text := fixture.Must(json.Marshal(settings{f}))
		var fresh settings
		require.NoError(t, json.Unmarshal(text, &fresh))
		assert.Equal(t, f.Spec(), fresh.Format.Spec())
		assert.Equal(t, f.Decode(0x55), fresh.Format.Decode(0x55))
		assert.JSONEq(t, string(text), string(fixture.Must(json.Marshal(fresh))))
		require.NoError(t, json.Unmarshal(text, &settings{f}))

		var vector mf.Vector
		require.NoError(t, json.Unmarshal(fixture.Must(json.Marshal(f.Make(1))), &vector))
		assert.Equal(t, f.Spec(), vector.Format.Spec())

		assert.ErrorContains(t, json.Unmarshal(text, &settings{mf.E5M2}), "others may share")
		assert.Equal(t, "E5M2", mf.E5M2.String())
	}
	assert.ErrorContains(t, json.Unmarshal([]byte(`{"Format": {}}`), new(settings)), "names no format")
}
