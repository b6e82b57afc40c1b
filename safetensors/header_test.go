package safetensors_test

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"
	"math"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func entry(name, dtype, shape string, begin, end int64) string {
	return fmt.Sprintf(`%q:{"dtype":%q,"shape":[%s],"data_offsets":[%d,%d]}`, name, dtype, shape, begin, end)
}

func object(members ...string) string { return "{" + strings.Join(members, ",") + "}" }

var oneByte = entry("a", "U8", "1", 0, 1)

var accepted = map[string]struct {
	file  []byte
	names []string
}{
	"no tensors":    {raw("{}"), nil},
	"whitespace":    {raw(" \n\t{ "+oneByte+" }\r\n ", 7), []string{"a"}},
	"no dimensions": {raw(object(entry("a", "U8", "", 0, 1)), 7), []string{"a"}},
	"zero sizes": {raw(object(entry("z", "F32", "0,3", 1, 1), oneByte, entry("b", "F16", "0", 0, 0)), 7),
		[]string{"a", "b", "z"}},
	"null metadata":  {raw(object(`"__metadata__":null`, oneByte), 7), []string{"a"}},
	"empty metadata": {raw(object(oneByte, `"__metadata__":{}`), 7), []string{"a"}},
	"any order": {raw(object(entry("b", "U8", "1", 1, 2), `"a":{"data_offsets":[0,1],"shape":[1],"dtype":"U8"}`),
		7, 8), []string{"a", "b"}},
	"unknown fields": {raw(`{"a":{"x":[{"shape":1e999}],"Shape":null,"dtype":"U8","shape":[1],"data_offsets":[0,1]}}`,
		7), []string{"a"}},
	"unknown dtype": {raw(object(entry("a", "Q3", "100", 0, 3)), 1, 2, 3), []string{"a"}},
	"sub-byte dtypes": {raw(object(entry("a", "F4", "2,1", 0, 1), entry("b", "F6_E2M3", "4", 1, 4)), 1, 2, 3, 4),
		[]string{"a", "b"}},
	"an empty name":       {raw(object(entry("", "U8", "1", 0, 1)), 7), []string{""}},
	"escapes":             {raw(`{"\ud83d\ude00\uFFFD`+"\ufffd"+`\/"`+oneByte[3:]+"}", 7), []string{"😀\ufffd\ufffd/"}},
	"a pickle-like start": {raw("{}" + strings.Repeat(" ", 0x280-2)), nil},
}

var refused = []struct {
	file          []byte
	tensor, cause string
}{
	{nil, "", "at least 8 bytes are missing"},
	{raw(""), "", "the JSON ends too soon"},
	{raw("[]"), "", "the header is not a JSON object"},
	{raw("null"), "", "the header is not a JSON object"},
	{raw("{"+oneByte, 7), "", "the JSON ends too soon"},
	{raw("{"+oneByte+",}", 7), "", "invalid JSON near"},
	{raw("{}\x00\x00"), "", `"\x00\x00" after its JSON`},
	{raw("{}{}"), "", "after its JSON"},
	{raw("{\"\xff\""+oneByte[3:]+"}", 7), "", "not valid UTF-8"},
	{raw(`{"\\ufffd\ud800"`+oneByte[3:]+"}", 7), "", "half a surrogate pair"},
	{binary.LittleEndian.AppendUint64(nil, 100_000_001), "", "the format allows 100000000"},
	{binary.LittleEndian.AppendUint64(nil, 1<<63), "", "the format allows 100000000"},
	{raw("{}", 1, 2), "", "2 trailing bytes"},
	{raw(object(oneByte)), "a", "1 byte is missing"},
	{raw(object(entry("a", "U8", "1", 1, 2)), 1, 2), "a", "a hole of 1 bytes"},
	{raw(object(oneByte, entry("b", "U8", "1", 3, 4)), 1, 2, 3, 4), "b", "a hole of 2 bytes"},
	{raw(object(oneByte, entry("b", "U8", "2", 0, 2)), 1, 2), "b", `overlaps that of "a"`},
	{raw(object(oneByte, entry("a", "U8", "1", 1, 2)), 1, 2), "a", "the name is repeated"},
	{raw(object(oneByte, `"\u0061"`+oneByte[3:]), 1), "a", "the name is repeated"},
	{raw(object(entry("a", "F32", "2", 0, 4)), 1, 2, 3, 4), "a", "F32 of shape [2] takes 8 bytes, not 4"},
	{raw(object(entry("a", "F4", "3", 0, 2)), 1, 2), "a", "do not fill whole bytes"},
	{raw(object(entry("a", "U8", "-1,-1", 0, 1)), 1), "a", "-1, which is negative"},
	{raw(object(entry("a", "U8", "1.0", 0, 1)), 1), "a", "1.0, which is not an integer"},
	{raw(object(entry("a", "U8", "1e0", 0, 1)), 1), "a", "not an integer"},
	{raw(object(entry("a", "U8", `"1"`, 0, 1)), 1), "a", "not a number"},
	{raw(object(entry("a", "U8", "null", 0, 0))), "a", "not a number"},
	{raw(object(entry("a", "U8", "18446744073709551617", 0, 1)), 1), "a", "overflows"},
	{raw(object(entry("a", "U8", "65536,65536,65536,65536", 0, 0))), "a", "overflows"},
	{raw(object(entry("a", "Q3", "65536,65536,65536,65536", 0, 0))), "a", "overflows"},
	{raw(object(entry("a", "U8", "1048576,1048576", 0, 1<<40))), "a", "1099511627776 bytes are missing"},
	{raw(object(entry("a", "Q3", "1", 0, 1<<63-1))), "a", "bytes are missing"},
	{raw(object(entry("a", "U8", "1", -1, 0))), "a", "data_offsets holds -1"},
	{raw(object(entry("a", "Q3", "1", 1, 0)), 1), "a", "end before they begin"},
	{raw(`{"a":{"dtype":"U8","shape":[0],"data_offsets":[0,0,0]}}`), "a", "two numbers, not 3"},
	{raw(`{"a":{"shape":[0],"data_offsets":[0,0]}}`), "a", "dtype is missing"},
	{raw(`{"a":{"dtype":"U8","Shape":[0],"data_offsets":[0,0]}}`), "a", "shape is missing"},
	{raw(`{"a":{"dtype":"U8","shape":[0]}}`), "a", "data_offsets is missing"},
	{raw(`{"a":{"dtype":"U8","shape":null,"data_offsets":[0,1]}}`, 1), "a", "shape is not a JSON array"},
	{raw(`{"a":{"dtype":8,"shape":[0],"data_offsets":[0,0]}}`), "a", "not a string"},
	{raw(`{"a":{"dtype":"U8","dtype":"I8","shape":[0],"data_offsets":[0,0]}}`), "a", `"dtype" is repeated`},
	{raw(`{"a":{"x":` + strings.Repeat("[", 20000) + `}}`), "a", "exceeded max depth"},
	{raw(`{"a":null}`), "a", "not a JSON object"},
	{raw(`{"__metadata__":{"epoch":3}}`), "", `"epoch" in __metadata__ is not a string`},
	{raw(`{"__metadata__":{"epoch":null}}`), "", "not a string"},
	{raw(`{"__metadata__":[]}`), "", "__metadata__ is not a JSON object"},
	{raw(`{"__metadata__":{"k":"1","k":"2"}}`), "", `"k" is repeated`},
	{raw(`{"__metadata__":null,"__metadata__":{}}`), "", "__metadata__ is repeated"},
	{[]byte("version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"), "", "Git LFS pointer"},
	{[]byte("PK\x03\x04\x00\x00\x08\x08\x00\x00"), "", "zip archive"},
	{[]byte("PK\x03\x04\x00\x00\x00\x00\x00\x00"), "", "zip archive"},
	{[]byte("\x80\x02\x8a\x0a\x6c\xfc\x9c\x46\xf9"), "", "pickle"},
	{[]byte("GGUF\x03\x00\x00\x00\x01"), "", "GGUF"},
	{[]byte("\ufeff\r\n<!DOCTYPE html><html>"), "", "HTML"},
	{raw("{}" + strings.Repeat(" ", 0x280-2))[:99], "", "at least 549 bytes are missing"},
}

func TestAccepted(t *testing.T) {
	for name, c := range accepted {
		for _, o := range everyOptions {
			t.Run(name, func(t *testing.T) {
				f := open(t, onDisk(t, c.file), o)
				assert.Equal(t, c.names, names(f))
				assert.Len(t, loadAll(f), len(c.names))
			})
		}
	}
}

func TestRefused(t *testing.T) {
	for _, c := range refused {
		t.Run(c.cause, func(t *testing.T) {
			path := onDisk(t, c.file)
			_, err := st.Open(path, st.Options{Mmap: true})
			fault := formatError(t, err)
			assert.Equal(t, [2]string{path, c.tensor}, [2]string{fault.File, fault.Tensor})
			for _, part := range []string{path, c.tensor, c.cause} {
				assert.ErrorContains(t, err, part)
			}
		})
	}
}

func TestTruncationAtEveryByte(t *testing.T) {
	file := written([]st.Tensor{tensor("a", []int{2}, 1.0, 2.0), tensor[int16]("b", []int{3}, 1, 2, 3)},
		map[string]string{"k": "v"})
	dataStart := len(file) - 22
	for n := range file {
		_, err := parse(file[:n], st.Options{})
		require.ErrorIs(t, formatError(t, err), io.ErrUnexpectedEOF)
		want := fmt.Sprintf(": %d byte", len(file)-n)
		if n < 8 {
			want = fmt.Sprintf("at least %d byte", 8-n)
		} else if n < dataStart {
			want = fmt.Sprintf("at least %d byte", dataStart-n)
		}
		require.ErrorContains(t, err, want)
	}
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}

func TestClaimedSizesAllocateNothing(t *testing.T) {
	for _, file := range [][]byte{
		append(binary.LittleEndian.AppendUint64(nil, 100_000_000), "{}"...),
		raw(object(entry("a", "U8", "1000000000", 0, 1e9)), 1),
	} {
		assert.Less(t, allocatedBy(func() {
			_, err := parse(file, st.Options{})
			assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
		}), uint64(64<<10))
	}
}

// Any bytes either give a FormatError, or load whole and survive being written back.
func FuzzReader(f *testing.F) {
	for _, c := range accepted {
		f.Add(c.file)
	}
	for _, c := range refused {
		f.Add(c.file[:min(len(c.file), 1000)])
	}
	f.Add(written(everyDType(), map[string]string{"k": "v"}))
	f.Fuzz(func(t *testing.T, file []byte) {
		checkFile(t, file)
		// Most mutations break the length, so try the rest as a header too.
		if end := bytes.LastIndexByte(file, '}') + 1; end > 8 {
			checkFile(t, raw(string(file[8:end]), bytes.TrimLeft(file[end:], " ")...))
		}
	})
}

func checkFile(t *testing.T, file []byte) {
	f, err := parse(file, native)
	if err != nil {
		require.NotEmpty(t, formatError(t, err).Error())
		return
	}
	tensors, size := loadAll(f), 8+binary.LittleEndian.Uint64(file)
	for i, widened := range loadAll(fixture.Must(parse(file, st.Options{}))) {
		size += uint64(len(tensors[i].Data))
		checkSameValues(t, tensors[i], widened)
	}
	require.EqualValues(t, len(file), size)
	again := fixture.Must(parse(written(tensors, f.Metadata()), native))
	require.Equal(t, tensors, loadAll(again))
	require.Equal(t, f.Metadata(), again.Metadata())
}

func TestAnEmptyTensorMayHaveHugeDimensions(t *testing.T) {
	shape := []int{math.MaxInt32, math.MaxInt32, math.MaxInt32, 0}
	f := fixture.Must(parse(written([]st.Tensor{tensor[float32]("a", shape)}, nil), native))
	assert.Equal(t, shape, fixture.Must(f.Load("a")).Shape)
}

func TestLimits(t *testing.T) {
	ones := slices.Repeat([]int{1}, tensorfile.MaxDimensions+1)
	_, err := parse(written([]st.Tensor{tensor[int8]("a", ones[1:], 1)}, nil), native)
	require.NoError(t, err)
	require.ErrorContains(t, st.Write(io.Discard, []st.Tensor{tensor[int8]("a", ones, 1)}, nil), "limit of 4096 dimensions")
	_, err = parse(raw(object(entry("a", "U8", strings.Repeat("1,", tensorfile.MaxDimensions)+"1", 0, 1)), 1), native)
	require.ErrorContains(t, err, "limit of 4096 dimensions")

	if testing.Short() {
		return
	}
	metadata := map[string]string{}
	for i := range tensorfile.MaxMetadataKeys + 1 {
		metadata[strconv.Itoa(i)] = ""
	}
	require.ErrorContains(t, st.Write(io.Discard, nil, metadata), "limit of 500000 keys")
	_, err = parse(raw(`{"__metadata__":`+string(fixture.Must(json.Marshal(metadata)))+"}"), native)
	require.ErrorContains(t, err, "limit of 500000 keys")
}
