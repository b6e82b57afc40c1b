package half_test

import (
	"encoding/binary"
	"math"
	"slices"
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
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/sweep"
	"github.com/half/half/internal/testkit/testfile"
)

func TestEveryPair(t *testing.T) {
	t.Run("Half", testFrom[half.Half])
	t.Run("BF16", testFrom[half.BF16])
	t.Run("float32", testFrom[float32])
	t.Run("float64", testFrom[float64])
}

func TestExhaustiveEveryPair(t *testing.T) {
	sweep.Requested(t)
	TestEveryPair(t)
}

func isSweep(t *testing.T) bool { return strings.HasPrefix(t.Name(), "TestExhaustive") }

func testFrom[S half.Float](t *testing.T) {
	t.Run("Half", testPair[half.Half, S])
	t.Run("BF16", testPair[half.BF16, S])
	t.Run("float32", testPair[float32, S])
	t.Run("float64", testPair[float64, S])
}

func testPair[D, S half.Float](t *testing.T) {
	t.Run("edges", testEdges[D, S])
	kerneltest.EachPath(t, func(t *testing.T) {
		t.Run("tails", testTails[D, S])
		t.Run("long", testLong[D, S])
		t.Run("bytes", testBytes[D, S])
		t.Run("allocations", testAllocations[D, S])
	})
}

// edgesFor returns every code of a 16-bit S, or else the values around each rounding edge of D.
func edgesFor[D, S half.Float]() []S {
	f, step := reference[D](), kerneltest.Thinning[uint32](1, 33)
	if f.Width() != 16 {
		f, step = oracle.BF16, kerneltest.Thinning[uint32](64, 2049)
	}
	edges := f.Edges(step)
	if reference[D]() == oracle.Float32 {
		for _, x := range edges { // ties of float32
			edges = append(edges, x+math.Ldexp(1, max(math.Ilogb(x), -126)-24))
		}
	}
	var src []S
	switch p := any(&src).(type) {
	case *[]half.Half:
		*p = everyCode[half.Half]()
	case *[]half.BF16:
		*p = everyCode[half.BF16]()
	case *[]float32:
		*p = oracle.Around32(edges)
	case *[]float64:
		*p = oracle.Around64(edges)
	}
	return src
}

// roundingsFor leaves out most Roundings where they are ignored.
func roundingsFor[D, S half.Float]() []oracle.Rounding {
	all := oracle.Roundings()
	if fixture.NameOf[D]() == fixture.NameOf[S]() || unsafe.Sizeof(*new(D)) > unsafe.Sizeof(*new(S)) {
		return []oracle.Rounding{all[0], all[len(all)-1]}
	}
	return all
}

func testEdges[D, S half.Float](t *testing.T) {
	all := edgesFor[D, S]()
	for turn, r := range roundingsFor[D, S]() {
		// The default rounding takes every edge. So do the others in a sweep, and otherwise one in seven.
		src := all
		if turn > 0 && !isSweep(t) {
			src = nil
			for i := turn % 7; i < len(all); i += 7 {
				src = append(src, all[i])
			}
		}
		got, want := make([]D, len(src)), make([]uint64, len(src))
		var workers sync.WaitGroup
		for start, n := range isa.Chunks(len(src)) {
			workers.Go(func() {
				for i := start; i < start+n; i++ {
					want[i] = expected[D](src[i], r)
				}
			})
		}
		workers.Wait()
		for range kerneltest.Paths() {
			clear(got)
			half.ConvertWith(got, src, fixture.Rounding(r))
			for i := range got {
				if bitsOf(got[i]) != want[i] {
					t.Fatalf("%s, %v: %x gives %x, want %x", half.Kernel(), r, bitsOf(src[i]), bitsOf(got[i]), want[i])
				}
			}
		}
	}
}

func testTails[D, S half.Float](t *testing.T) {
	const longest = 4*32 + 9
	values := fixture.Mixed[S](longest, 5)
	dstArena, srcArena := kerneltest.NewArena(t, 8*(longest+16)), kerneltest.NewArena(t, 8*(longest+16))
	for i, r := range roundingsFor[D, S]() {
		want := make([]D, longest)
		kerneltest.Portable(func() { half.ConvertWith(want, values, fixture.Rounding(r)) })
		offsets := kerneltest.Ends
		if i == 0 || !testing.Short() {
			offsets = kerneltest.Offsets(16)
		}
		for n := range longest + 1 {
			for _, offset := range offsets {
				dst, src := kerneltest.Blank[D](dstArena, offset, n), kerneltest.Place(srcArena, offset, values[:n])
				half.ConvertWith(dst, src, fixture.Rounding(r))
				if kerneltest.Mismatch(dst, want[:n]) >= 0 || !dstArena.Intact() {
					t.Fatalf("%v: length %d at offset %d", r, n, offset)
				}
				if unsafe.Sizeof(dst[0]) == unsafe.Sizeof(src[0]) {
					dst = unsafe.Slice((*D)(unsafe.Pointer(unsafe.SliceData(src))), n)
					half.ConvertWith(dst, src, fixture.Rounding(r))
					if kerneltest.Mismatch(dst, want[:n]) >= 0 {
						t.Fatalf("%v: length %d in place", r, n)
					}
				}
			}
		}
	}
}

// testLong crosses the lengths at which calls are split and stores bypass the cache.
func testLong[D, S half.Float](t *testing.T) {
	const period = 1009
	hasFloat64 := unsafe.Sizeof(*new(D)) == 8 || unsafe.Sizeof(*new(S)) == 8 // Its longest slices are left to the sweep.
	values, converted := fixture.Mixed[S](period, 5), make([]D, period)
	for _, c := range []struct {
		n int
		r half.Rounding
	}{
		{isa.ChunkLen + 1, half.Rounding{}},
		{2*isa.ChunkLen + 37, half.Rounding{Mode: half.AwayFromZero}},
		{isa.StreamLen + 45, half.Rounding{}},
		{isa.StreamLen + 63, half.Rounding{Mode: half.ToNegativeInf}},
	} {
		if c.n > isa.StreamLen && (!isa.SIMD() || testing.Short() || hasFloat64 && !isSweep(t)) {
			continue
		}
		kerneltest.Portable(func() { half.ConvertWith(converted, values, c.r) })
		src, want := slices.Repeat(values, c.n/period+1)[:c.n], slices.Repeat(converted, c.n/period+1)[:c.n]
		dst := make([]D, c.n+1)[1:]
		half.ConvertWith(dst, src, c.r)
		require.Equal(t, -1, kerneltest.Mismatch(dst, want), "length %d", c.n)
	}
}

func testBytes[D, S half.Float](t *testing.T) {
	serialize := func(order binary.ByteOrder, size uintptr, bits uint64) []byte {
		raw := binary.LittleEndian.AppendUint64(nil, bits)[:size]
		if order.Uint16([]byte{0, 1}) == 1 {
			slices.Reverse(raw)
		}
		return raw
	}
	arena := kerneltest.NewArena(t, 1<<15)
	for _, n := range []int{0, 1, 7, 61, 2500} {
		src, want := fixture.Mixed[S](n, 5), make([]D, n)
		half.Convert(want, src)
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian, binary.NativeEndian} {
			srcBytes, wantBytes := []byte{}, []byte{}
			for i := range src {
				srcBytes = append(srcBytes, serialize(order, unsafe.Sizeof(src[0]), bitsOf(src[i]))...)
				wantBytes = append(wantBytes, serialize(order, unsafe.Sizeof(want[0]), bitsOf(want[i]))...)
			}
			for _, offset := range kerneltest.Offsets(8) {
				raw := kerneltest.Blank[byte](arena, offset, len(wantBytes))
				half.Encode[D](raw, src, order)
				require.Equal(t, wantBytes, raw, "Encode %d, %v, offset %d", n, order, offset)
				require.True(t, arena.Intact())
				got := make([]D, n)
				half.Decode[S](got, kerneltest.Place(arena, offset, srcBytes), order)
				require.Equal(t, -1, kerneltest.Mismatch(got, want), "Decode %d, %v, offset %d", n, order, offset)
			}
		}
	}
}

func testAllocations[D, S half.Float](t *testing.T) {
	assert.Zero(t, testing.AllocsPerRun(10, func() {
		var (
			dst [100]D
			src [100]S
			raw [800]byte
		)
		stored := raw[:unsafe.Sizeof(dst)]
		half.Convert(dst[:], src[:])
		half.ConvertWith(dst[:], src[:], half.Rounding{Mode: half.ToZero})
		half.Encode[D](stored, src[:], binary.BigEndian)
		half.Decode[D](src[:], stored, binary.LittleEndian)
		half.MaxAbs(src[:])
		half.MeasureLoss(dst[:], src[:])
	}))
}

func TestFloat64Vectors(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) { both(t, testFloat64Vectors[half.Half], testFloat64Vectors[half.BF16]) })
}

func testFloat64Vectors[T half.Any16](t *testing.T) {
	for _, row := range rowsFor[T](t, "float64.tsv.gz") {
		x := math.Float64frombits(testfile.Hex(t, row[0]))
		for mode, field := range row[1:] {
			r, want := inMode(mode), uint16(testfile.Hex(t, field))
			var dst [8]T
			half.ConvertWith(dst[:], slices.Repeat([]float64{x}, 8), fixture.Rounding(r))
			got := [...]uint16{half.From[T](x, fixture.Rounding(r)).Bits(), dst[3].Bits(), uint16(reference[T]().Round(x, r))}
			if got != [...]uint16{want, want, want} {
				t.Fatalf("%s %v: scalar, slice and oracle give %04x, want %04x", row[0], r.Mode, got, want)
			}
		}
	}
}

// rowsFor returns the rows of a vector file that are for T, less the first field.
func rowsFor[T half.Any16](t *testing.T, file string) (rows [][]string) {
	name := fixture.NameOf[T]()
	for _, row := range testfile.Rows(t, "testdata/"+file) {
		if row[0] == name {
			rows = append(rows, row[1:])
		}
	}
	require.NotEmpty(t, rows)
	return rows
}

func TestSubnormalIsKeptInBodyAndTail(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		dst := make([]half.BF16, 43)
		half.Convert(dst, slices.Repeat([]float32{math.Float32frombits(0x00400000)}, 43))
		assert.Equal(t, slices.Repeat([]uint16{0x0040}, 43), half.ViewBits(dst))
	})
}

func TestMistakesPanicBeforeWriting(t *testing.T) {
	dst, raw, wide := make([]half.Half, 40), make([]byte, 80), make([]float32, 40)
	ones, invalid := slices.Repeat([]float32{1}, 41), half.Rounding{Mode: 6}
	var stream half.Stochastic
	const lengths, mode = "half: lengths differ: 40 and 41", "half: invalid rounding mode 6"
	assert.PanicsWithError(t, lengths, func() { half.Convert(dst, ones) })
	assert.PanicsWithError(t, lengths, func() { half.ConvertWith(dst, ones, half.Rounding{}) })
	assert.PanicsWithError(t, lengths, func() { half.ConvertStochastic(dst, ones, &stream) })
	assert.PanicsWithError(t, lengths, func() { half.MeasureLoss(dst, ones) })
	assert.PanicsWithError(t, mode, func() { half.ConvertWith(dst, ones[:40], invalid) })
	assert.PanicsWithError(t, mode, func() { half.ConvertWith(wide, ones[:40], invalid) })
	assert.PanicsWithError(t, mode, func() { half.ConvertWith(dst[:0], ones[:0], invalid) })
	assert.PanicsWithError(t, mode, func() { half.From[half.BF16](1, invalid) })
	assert.PanicsWithError(t, mode, func() { half.Add(dst[0], dst[0], invalid) })
	assert.PanicsWithValue(t, "half: 41 values take 82 bytes, not 80", func() {
		half.Encode[half.Half](raw, ones, binary.LittleEndian)
	})
	assert.PanicsWithValue(t, "half: 40 values take 80 bytes, not 81", func() {
		half.Decode[half.Half](wide, slices.Repeat([]byte{1}, 81), binary.BigEndian)
	})
	assert.Equal(t, make([]half.Half, 40), dst)
	assert.Equal(t, make([]byte, 80), raw)
	assert.Equal(t, make([]float32, 40), wide)
	assert.Zero(t, stream)
}

func TestKernelNamesTheWidestSet(t *testing.T) {
	features := map[isa.Features][]string{isa.NEON: {"neon"}, isa.Haswell: {"avx2"}, isa.Skylake: {"avx2", "avx512"}}
	names := map[isa.Features]string{isa.None: "generic", isa.NEON: "neon", isa.Haswell: "avx2", isa.Skylake: "avx512"}
	for set := range kerneltest.Paths() {
		set &^= isa.VBMI | isa.BF16 | isa.FP16 | isa.FHM
		assert.Equal(t, names[set], half.Kernel())
		assert.Equal(t, features[set], half.Features())
	}
	assert.Zero(t, testing.AllocsPerRun(10, func() { half.Kernel() }))
}

func TestKernelsAreReached(t *testing.T) {
	const n = 256
	halves, brains, floats := make([]half.Half, n), make([]half.BF16, n), make([]float32, n)
	reaches := func(kernel string, wideNeeds isa.Features, call func([]float32)) {
		kerneltest.RequireReaches(t, kernel, wideNeeds, n, call)
	}
	reaches("float32ToHalfSIMD", isa.Skylake, func(src []float32) { half.Convert(halves, src) })
	reaches("float32ToBF16SIMD", isa.CooperLake, func(src []float32) { half.Convert(brains, src) })
	reaches("float32ToFloat64SIMD", isa.Skylake, func(src []float32) { half.Convert(make([]float64, n), src) })
	reaches("roundBF16SIMD", isa.Zen4, func(src []float32) { half.ConvertWith(brains, src, half.Rounding{Saturate: true}) })
	reaches("roundHalfSIMD", isa.Skylake, func(src []float32) { half.ConvertStochastic(halves, src, new(half.Stochastic)) })
	reaches("maxLifted32SIMD", isa.Skylake, func(src []float32) { half.MaxAbs(src) })
	reaches("tallySIMD", isa.Skylake, func(src []float32) { half.MeasureLoss(floats, src) })
}

func TestLongCallsYield(t *testing.T) {
	kerneltest.RequirePreemptible(t, half.Convert[half.Half, float32])
	kerneltest.RequirePreemptible(t, half.Convert[half.Half, half.BF16])
	kerneltest.RequirePreemptible(t, half.Convert[half.Half, half.Half])
	kerneltest.RequirePreemptible(t, func(dst []half.BF16, src []float32) {
		half.ConvertWith(dst, src, half.Rounding{Saturate: true})
	})
	kerneltest.RequirePreemptible(t, func(dst []half.BF16, src []float32) {
		half.ConvertStochastic(dst, src, new(half.Stochastic))
	})
	kerneltest.RequirePreemptible(t, func(_, src []float32) { half.MaxAbs(src) })
}

// No number of elements brings an odd address to a cache line.
func TestLongEncodeAtAnOddAddress(t *testing.T) {
	src := slices.Repeat(fixture.Mixed[float32](1024, 5), isa.StreamLen/1024+1)
	raw := make([]byte, 2*len(src)+1)[1:]
	half.Encode[half.BF16](raw, src, binary.NativeEndian)
	kerneltest.RequireSame(t, kerneltest.Bytes(fixture.As[half.BF16](src)), raw)
}

func TestEncodeWithIsConvertWith(t *testing.T) {
	src := fixture.Mixed[float32](3000, 20)
	want, raw := make([]half.Half, len(src)), make([]byte, 2*len(src)+1)
	for _, r := range oracle.Roundings() {
		half.ConvertWith(want, src, fixture.Rounding(r))
		for _, order := range []binary.ByteOrder{binary.LittleEndian, binary.BigEndian} {
			half.EncodeWith[half.Half](raw[1:], src, order, fixture.Rounding(r))
			require.Equal(t, fixture.Must(binary.Append(nil, order, half.ViewBits(want))), raw[1:], "%v, %v", r, order)
		}
	}
	assert.Panics(t, func() { half.EncodeWith[half.Half](nil, src[:0], binary.BigEndian, half.Rounding{Mode: 6}) })
}
