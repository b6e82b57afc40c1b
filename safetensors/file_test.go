package safetensors_test

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"runtime"
	"strings"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	st "github.com/half/half/safetensors"
)

func TestMisalignedData(t *testing.T) {
	header := object(entry("h", "BF16", "1", 0, 2), entry("f", "F32", "1", 2, 6), entry("d", "F64", "1", 6, 14))
	for padding := range 8 {
		path := onDisk(t, raw(header+strings.Repeat(" ", padding), 0x80, 0x3f, 0, 0, 0x80, 0x3f, 0, 0, 0, 0, 0, 0, 0xf0, 0x3f))
		for _, o := range everyOptions {
			for _, loaded := range loadAll(open(t, path, o)) {
				assert.Equal(t, []float32{1}, fixture.Must(loaded.Float32s()))
				assert.Zero(t, uintptr(unsafe.Pointer(&loaded.Data[0]))%uintptr(len(loaded.Data)))
			}
		}
	}
}

func TestValuesShareMemory(t *testing.T) {
	values := []float32{1, 2}
	made := fixture.Must(st.NewTensor("x", []int{2}, values))
	assert.Equal(t, !isa.BigEndian, &values[0] == &fixture.Must(st.Values[float32](made))[0])
	assert.Equal(t, []float32{1, 2}, values)
}

func TestMappingIsPrivate(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("there is no mmap")
	}
	const size = 1 << 20
	file := written([]st.Tensor{tensor("a", []int{size}, make([]half.Half, size)...), tensor[uint8]("b", nil, 9)}, nil)
	path := onDisk(t, file)
	f := open(t, path, st.Options{Policy: st.KeepNative, Mmap: true})
	var a st.Tensor
	assert.Less(t, allocatedBy(func() { a = fixture.Must(f.Load("a")) }), uint64(size/100))
	a.Data[0] = 1
	_ = append(a.Data, 1)
	assert.Equal(t, byte(1), fixture.Must(f.Load("a")).Data[0])
	assert.Equal(t, []byte{9}, fixture.Must(f.Load("b")).Data)
	assert.Zero(t, fixture.Must(io.ReadAll(fixture.Must(f.Reader("a"))))[0])
	require.NoError(t, f.Close())
	assert.True(t, bytes.Equal(file, fixture.Must(os.ReadFile(path))))

	assert.Less(t, allocatedBy(func() { fixture.Must(open(t, path, st.Options{}).Load("a")) }), uint64(4*size+size/4))
}

func TestLargeLoadsInParts(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(3))
	codes := make([]uint16, 8<<20+5)
	for i := range codes {
		codes[i] = uint16(i + i>>16)
	}
	stored := tensor("a", []int{len(codes)}, half.View[half.BF16](codes)...)
	path := onDisk(t, written([]st.Tensor{stored}, nil))
	kept, widened := open(t, path, native), open(t, path, st.Options{})
	assert.True(t, bytes.Equal(stored.Data, fixture.Must(kept.Load("a")).Data))
	assert.Equal(t, -1, kerneltest.Mismatch(fixture.Must(stored.Float32s()),
		fixture.Must(fixture.Must(widened.Load("a")).Float32s())))

	require.NoError(t, os.Truncate(path, int64(len(stored.Data))))
	for _, f := range []*st.File{kept, widened} {
		_, err := f.Load("a")
		assert.ErrorIs(t, formatError(t, err), io.ErrUnexpectedEOF)
	}
}

func TestClose(t *testing.T) {
	path := onDisk(t, written([]st.Tensor{tensor[int8]("a", nil, 7)}, nil))
	for _, o := range everyOptions {
		f := open(t, path, o)
		_, err := f.Load("b")
		assert.ErrorIs(t, err, st.ErrNotFound)
		assert.ErrorContains(t, err, `"b"`)
		_, err = f.Reader("b")
		assert.ErrorIs(t, err, st.ErrNotFound)
		assert.Equal(t, [2]string{"a.safetensors", ""}, [2]string{f.Shard("a"), f.Shard("b")})

		a, r := fixture.Must(f.Load("a")), fixture.Must(f.Reader("a"))
		require.NoError(t, f.Close())
		_, err = f.Load("a")
		assert.ErrorIs(t, err, fs.ErrClosed)
		_, err = f.Reader("a")
		assert.ErrorIs(t, err, fs.ErrClosed)
		_, err = io.ReadAll(r)
		assert.ErrorIs(t, err, fs.ErrClosed)
		assert.Equal(t, []string{"a"}, names(f))
		if !o.Mmap {
			assert.Equal(t, []byte{7}, a.Data)
		}
	}
	assert.PanicsWithValue(t, "safetensors: invalid Policy 2", func() { _, _ = st.Open(path, st.Options{Policy: 2}) })
}

func TestResultsAreCopies(t *testing.T) {
	f := fixture.Must(parse(written([]st.Tensor{tensor[int8]("a", []int{1}, 7)}, map[string]string{"k": "v"}), native))
	f.Infos()[0].Shape[0], fixture.Must(f.Load("a")).Shape[0], f.Metadata()["k"] = 5, 5, ""
	assert.Equal(t, []int{1}, f.Infos()[0].Shape)
	assert.Equal(t, map[string]string{"k": "v"}, f.Metadata())
}

func TestLoadsRaceWithClose(t *testing.T) {
	path := onDisk(t, written(everyDType(), nil))
	for _, o := range everyOptions {
		f := open(t, path, o)
		var users sync.WaitGroup
		for user := range 4 {
			users.Go(func() {
				for i, info := range f.Infos() {
					if _, err := f.Load(info.Name); err != nil {
						assert.ErrorIs(t, err, fs.ErrClosed)
					}
					if user >= 2 && i == 15 {
						assert.NoError(t, f.Close())
					}
				}
			})
		}
		users.Wait()
	}
}

// headerOnly fails any read beyond its bytes.
type headerOnly struct {
	header []byte
	err    error
}

func (h headerOnly) ReadAt(p []byte, offset int64) (int, error) {
	if end := offset + int64(len(p)); end > int64(len(h.header)) {
		return 0, h.err
	} else if end == int64(len(h.header)) {
		return copy(p, h.header[offset:]), io.EOF // as io.ReaderAt allows
	}
	return copy(p, h.header[offset:]), nil
}

func TestOpeningReadsOnlyTheHeader(t *testing.T) {
	const huge = 1 << 40
	header := raw(object(entry("huge", "U8", "1048576,1048576", 0, huge), entry("last", "F16", "1", huge, huge+2)))
	broken := errors.New("the network is down")
	f := fixture.Must(st.NewFile(headerOnly{header, broken}, int64(len(header))+huge+2, st.Options{Mmap: true}))
	assert.Equal(t, int64(huge), f.Infos()[0].Size())
	assert.Equal(t, int64(huge), fixture.Must(f.Reader("huge")).Size())
	_, err := f.Load("last")
	assert.ErrorIs(t, err, broken)

	f = fixture.Must(st.NewFile(headerOnly{header, io.EOF}, int64(len(header))+huge+2, native))
	_, err = f.Load("last")
	assert.Equal(t, "last", formatError(t, err).Tensor)
	assert.ErrorIs(t, err, io.ErrUnexpectedEOF)
}

func TestNewFileLeavesItsReaderOpen(t *testing.T) {
	content := written([]st.Tensor{tensor[int8]("a", nil, 7)}, nil)
	file := fixture.Must(os.Open(onDisk(t, content)))
	f := fixture.Must(st.NewFile(file, int64(len(content)), st.Options{Mmap: true}))
	assert.Equal(t, []byte{7}, fixture.Must(f.Load("a")).Data)
	require.NoError(t, f.Close())
	_, err := st.NewFile(file, -1, native)
	assert.Equal(t, file.Name(), formatError(t, err).File)
	assert.NoError(t, file.Close())
}
