package safetensors_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func TestWrittenBytes(t *testing.T) {
	assert.Equal(t, raw("{}      "), written(nil, nil))
	assert.Equal(t, raw(`{"__metadata__":{}}     `), written(nil, map[string]string{}))
	assert.Equal(t, raw(`{"__metadata__":{"a":"<é&>/`+"\u2028\x7f"+`","b":"\"\\\b\f\n\r\t\u0000\u001f"},`+
		`"z":{"dtype":"I16","shape":[],"data_offsets":[0,2]},`+
		`"B":{"dtype":"U8","shape":[0,3],"data_offsets":[2,2]},`+
		`"a":{"dtype":"U8","shape":[1,2],"data_offsets":[2,4]},`+
		`"A":{"dtype":"Q3","shape":[9],"data_offsets":[4,5]}}`, 2, 1, 3, 4, 5),
		written([]st.Tensor{
			{Info: st.Info{Name: "A", DType: "Q3", Shape: []int{9}}, Data: []byte{5}},
			tensor[uint8]("a", []int{1, 2}, 3, 4), tensor[uint8]("B", []int{0, 3}), tensor[int16]("z", nil, 0x102),
		}, map[string]string{"b": "\"\\\b\f\n\r\t\x00\x1f", "a": "<é&>/\u2028\x7f"}))
}

func TestWriteFuncFillsInFileOrder(t *testing.T) {
	tensors := everyDType()
	var infos, filled []st.Info
	for _, each := range tensors {
		infos = append(infos, each.Info)
	}
	var file bytes.Buffer
	require.NoError(t, st.WriteFunc(&file, infos, nil, func(info st.Info, w io.Writer) error {
		filled = append(filled, info)
		for piece := range slices.Chunk(tensors[len(tensors)-len(filled)].Data, 5) {
			fixture.Must(w.Write(piece))
		}
		return nil
	}))
	slices.Reverse(filled)
	assert.Equal(t, infos, filled)
	assert.Equal(t, written(tensors, nil), file.Bytes())
}

func TestWriteRefuses(t *testing.T) {
	good := tensor[uint8]("a", nil, 1)
	like := func(name string, dtype st.DType, shape ...int) st.Tensor {
		return st.Tensor{Info: st.Info{Name: name, DType: dtype, Shape: shape}, Data: good.Data}
	}
	for cause, bad := range map[string]st.Tensor{
		"reserved": like("__metadata__", st.U8), "repeated": like("a", st.I8), "UTF-8": like("\xff", st.U8),
		"takes 4 bytes, not 1": like("b", st.F32), "negative": like("b", st.U8, -1, -1), "whole bytes": like("b", st.F4, 1),
		"dtype is empty": like("b", ""), "overflows": like("b", st.U8, 1<<16, 1<<16, 1<<16, 1<<16),
	} {
		var file bytes.Buffer
		assert.ErrorContains(t, st.Write(&file, []st.Tensor{good, bad}, nil), cause)
		assert.Zero(t, file.Len())
	}
	assert.ErrorContains(t, st.Write(io.Discard, nil, map[string]string{"k": "\xff"}), "UTF-8")
	if !testing.Short() {
		assert.ErrorContains(t, st.Write(io.Discard, nil, map[string]string{"k": strings.Repeat("\x00", 17e6)}),
			"the format allows")
	}

	fill := func(info st.Info, size int, err error) error {
		return st.WriteFunc(io.Discard, []st.Info{info}, nil, func(_ st.Info, w io.Writer) error {
			_, _ = w.Write(make([]byte, size)) // a careless caller
			return err
		})
	}
	assert.EqualError(t, fill(good.Info, 0, nil), `safetensors: tensor "a": it takes 1 bytes, but was given 0`)
	assert.ErrorContains(t, fill(good.Info, 2, nil), "but was given 2")
	assert.ErrorIs(t, fill(good.Info, 1, io.ErrClosedPipe), io.ErrClosedPipe)
	assert.ErrorContains(t, fill(like("b", "Q3").Info, 1, nil), "unknown")
}

type fullDisk struct{ room int }

var errFull = errors.New("no space left")

func (d *fullDisk) Write(p []byte) (int, error) {
	d.room -= len(p)
	if d.room < 0 {
		return 0, errFull
	}
	return len(p), nil
}

func TestWriteReportsAFullDisk(t *testing.T) {
	tensors := []st.Tensor{tensor("a", []int{1e5}, make([]int8, 1e5)...), tensor[uint8]("b", nil, 1)}
	for _, room := range []int{0, 5e4, len(written(tensors, nil)) - 1} {
		assert.ErrorIs(t, st.Write(&fullDisk{room}, tensors, nil), errFull)
	}
}

func TestSave(t *testing.T) {
	dir := tempDir(t)
	path, tensors := filepath.Join(dir, "a.safetensors"), everyDType()
	require.NoError(t, st.Save(path, tensors, nil))
	require.NoError(t, os.Chmod(path, 0o640))

	assert.ErrorContains(t, st.Save(path, append(tensors, tensors[0]), nil), "repeated")
	assert.ErrorContains(t, st.Save(dir, tensors, nil), "not a regular file")
	assert.ErrorContains(t, st.Save(filepath.Join(dir, "absent", "b"), tensors, nil), filepath.Join("absent", "b"))
	assert.Equal(t, written(tensors, nil), fixture.Must(os.ReadFile(path)))

	if runtime.GOOS != "windows" {
		mapped, metadata := loadAll(open(t, path, st.Options{Policy: st.KeepNative, Mmap: true})), map[string]string{"k": "v"}
		require.NoError(t, st.Save(path, mapped, metadata))
		assert.Equal(t, written(tensors, metadata), fixture.Must(os.ReadFile(path)))
		assert.Equal(t, written(tensors, nil), written(mapped, nil), "the old file is untouched")
		assert.Equal(t, os.FileMode(0o640), fixture.Must(os.Stat(path)).Mode())
	}
	assert.Len(t, fixture.Must(os.ReadDir(dir)), 1)
}
