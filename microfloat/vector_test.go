package microfloat_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	mf "github.com/half/half/microfloat"
)

func TestPackedLayout(t *testing.T) {
	fp4, fp6 := mf.E2M1FN.Make(3), mf.E2M3FN.Make(4)
	mf.Pack(fp4, []uint8{0xf1, 2, 3})
	mf.Pack(fp6, []uint8{0x01, 0x3f, 0x00, 0x2a})
	require.Equal(t, []byte{0x21, 0x03}, fp4.Data)
	require.Equal(t, []byte{0xc1, 0x0f, 0xa8}, fp6.Data)
}

func TestSliceSharesData(t *testing.T) {
	v := vectorOf(mf.E2M1FN, []uint8{1, 2, 3, 4, 5, 6, 7})
	mf.Pack(v.Slice(2, 5), []uint8{9, 10, 11})
	require.Equal(t, []uint8{1, 2, 9, 10, 11, 6, 7}, codesOf(v))
	require.Equal(t, 0, v.Slice(6, 6).Len)
}

// lengths reaches past every kernel's step, and past the stack buffers.
func lengths() []int {
	all := []int{511, 513, 2047, 2048, 2049 + 64, 8200}
	for n := 0; n <= 200; n += kerneltest.Thinning(1, 9) {
		all = append(all, n)
	}
	return all
}

func TestEveryLengthStaysInsideItsSlices(t *testing.T) {
	in, out := kerneltest.NewArena(t, 1<<16), kerneltest.NewArena(t, 1<<16)
	subjects := everyWidth(t)
	other := subjects[1]
	for _, s := range slices.Concat(subjects[:1], subjects[10:]) {
		for _, n := range lengths() {
			floats, codes := fixture.Mixed[float32](n, 16), randomCodes(s.Format, n)
			narrowed := s.expect(fixture.As[float64](floats), oracle.Rounding{})
			recoded, otherCodes := s.expect(other.values(randomCodes(other.Format, n)), oracle.Rounding{}),
				randomCodes(other.Format, n)
			packed, values := vectorOf(s.Format, codes), fixture.As[float32](s.values(codes))
			for range kerneltest.Paths() {
				for _, offset := range kerneltest.Ends {
					// write checks a call that fills a Vector, and that its spare bits stay.
					write := func(want outcome, fill func(mf.Vector) error) {
						v := mf.Vector{Format: s.Format, Len: n,
							Data: kerneltest.Place(out, offset, slices.Repeat([]byte{0xff}, len(packed.Data)))}
						want.check(t, v, fill(v), isa.Current(), offset)
						require.True(t, out.Intact())
						if used := n * s.Width() % 8; used != 0 {
							require.Equal(t, byte(0xff)>>used, v.Data[len(v.Data)-1]>>used)
						}
					}
					write(narrowed, func(v mf.Vector) error {
						return mf.Narrow(v, kerneltest.Place(in, offset, floats), half.Rounding{})
					})
					write(recoded, func(v mf.Vector) error {
						return mf.Convert(v, mf.Vector{Format: other.Format, Len: n,
							Data: kerneltest.Place(in, offset, otherCodes)}, half.Rounding{})
					})
					write(outcome{codes: codes, first: -1}, func(v mf.Vector) error {
						dirty := kerneltest.Place(in, offset, codes)
						for i := range dirty {
							dirty[i] |= uint8(i << s.Width())
						}
						mf.Pack(v, dirty)
						return nil
					})

					src := mf.Vector{Format: s.Format, Len: n, Data: kerneltest.Place(in, offset, packed.Data)}
					unpacked := kerneltest.Blank[uint8](out, offset, n)
					mf.Unpack(unpacked, src)
					require.True(t, slices.Equal(codes, unpacked) && out.Intact(), "%v %d", s, n)
					wide := kerneltest.Blank[float32](out, offset, n)
					mf.Widen(wide, src)
					kerneltest.RequireSame(t, values, wide, s, isa.Current())
					require.True(t, out.Intact())
					short := kerneltest.Blank[half.BF16](out, offset, n)
					mf.Widen(short, src)
					kerneltest.RequireSame(t, fixture.As[half.BF16](values), short, s, isa.Current())
					require.True(t, out.Intact())
				}
			}
		}
	}
}

func TestMistakesPanicBeforeWriting(t *testing.T) {
	v, floats := mf.E2M3FN.Make(40), slices.Repeat([]float32{1}, 41)
	src, bad := vectorOf(mf.E5M2, slices.Repeat([]uint8{0x3c}, 40)), half.Rounding{Mode: 6}
	for want, calls := range map[string][]func(){
		"microfloat: lengths differ: 40 and 41": {
			func() { _ = mf.Narrow(v, floats, half.Rounding{}) },
			func() { _ = mf.NarrowScaled(v, floats, 1) },
			func() { _ = mf.Convert(v, mf.E5M2.Make(41), half.Rounding{}) },
			func() { mf.Widen(floats, v) },
			func() { mf.WidenScaled(floats, v, 1) },
			func() { mf.Pack(v, make([]uint8, 41)) },
			func() { mf.Unpack(make([]uint8, 41), v) },
		},
		"microfloat: 41 codes of 6 bits take 31 bytes, not 30": {
			func() { _ = mf.Narrow(mf.Vector{Format: v.Format, Len: 41, Data: v.Data}, floats, half.Rounding{}) },
		},
		"microfloat: Vector has no Format":                           {func() { mf.Widen(floats, mf.Vector{}) }},
		"microfloat: negative length -1":                             {func() { mf.E5M2.Make(-1) }},
		"microfloat: index 40 out of range with length 40":           {func() { v.At(40) }},
		"microfloat: slice [4:41] out of range with length 40":       {func() { v.Slice(4, 41) }},
		"microfloat: element 2 of 6-bit codes does not start a byte": {func() { v.Slice(2, 8) }},
	} {
		for _, call := range calls {
			require.PanicsWithValue(t, want, call)
		}
	}
	for _, call := range []func(){
		func() { _ = mf.Narrow(v, floats[:40], bad) },
		func() { _ = mf.Convert(v, src, bad) },
		func() { _, _ = mf.E5M2.Encode(1, bad) },
	} {
		require.PanicsWithError(t, "half: invalid rounding mode 6", call)
	}
	require.Equal(t, make([]byte, 30), v.Data)
	require.Equal(t, slices.Repeat([]float32{1}, 41), floats)
}

func useStackBuffers[T half.Float]() bool {
	var floats [100]T
	var fp8, codes [100]byte
	var fp6 [75]byte
	v, w := mf.Vector{Format: mf.E4M3FN, Len: 100, Data: fp8[:]}, mf.Vector{Format: mf.E3M2FN, Len: 100, Data: fp6[:]}
	mf.Widen(floats[:], w)
	mf.WidenScaled(floats[:], v, 2)
	mf.Unpack(codes[:], w)
	mf.Pack(w, codes[:])
	return mf.Narrow(v, floats[:], half.Rounding{}) == nil && mf.NarrowScaled(w, floats[:], 2) == nil &&
		mf.Convert(w, v, half.Rounding{}) == nil
}

func TestNoAllocation(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, use := range []func() bool{useStackBuffers[float32], useStackBuffers[float64],
			useStackBuffers[half.Half], useStackBuffers[half.BF16]} {
			require.True(t, use())
			require.Zero(t, testing.AllocsPerRun(5, func() { use() }))
		}
	})
}
