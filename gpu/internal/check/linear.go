package check

import (
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

func exactLinear[D, X linalg.Element](s *session, w linalg.Operator, inputs int) {
	rows, cols := w.Dims()
	s.doing += fmt.Sprintf(", %d×%d, by %d of %T into %T", rows, cols, inputs, []X{}, []D{})
	s.isAligned = s.IntN(3) != 0
	x := newMatrix[X](s, false, inputs, cols, func() float32 { return float32(s.IntN(15) - 7) })
	s.isAligned = false
	dst := newMatrix[D](s, false, inputs, rows, nan)
	must(gpu.Linear(s.stream, dst.onDevice, x.onDevice, s.upload(w)))
	linalg.Linear(dst.onHost, x.onHost, w)
	compare(canonical(download(s, dst.wholeDevice)), canonical(dst.wholeHost))
}

// linearMixes has three for each type of input.
var linearMixes = []func(*session, linalg.Operator, int){
	exactLinear[half.BF16, half.BF16], exactLinear[half.Half, half.BF16], exactLinear[float32, half.BF16],
	exactLinear[half.BF16, half.Half], exactLinear[half.Half, half.Half], exactLinear[float32, half.Half],
	exactLinear[half.BF16, float32], exactLinear[half.Half, float32], exactLinear[float32, float32],
}

// linearBits has every storage, with sizes on both sides of the portable kernel's groups and slabs.
func linearBits(s *session) {
	shapes := [][3]int{{1, 1, 1}, {9, 35, 264}, {0, 3, 32}, {2, 0, 32}, {2, 3, 0}}
	if s.effort > Brief {
		shapes = append(shapes, [3]int{2, 17, 515}, [3]int{19, 5, 64}, [3]int{8, 32, 256})
	}
	if s.effort == Thorough {
		shapes = append(shapes, [3]int{1, 1000, 2880}, [3]int{70, 777, 2080}, [3]int{300, 513, 1056}, [3]int{70001, 3, 40})
	}
	turn := 0
	for _, st := range storages {
		for _, shape := range shapes {
			turn++
			if !s.skips(3) {
				s.begin(st.name)
				linearMixes[turn%len(linearMixes)](s, st.fewBits(s, shape[1], shape[2]), shape[0])
			}
		}
	}
}

// linearShapes goes past each tensor kernel's rows and depth, and then past its inputs.
func linearShapes(s *session) {
	for scheme := range tensor.Schemes {
		st := onTensorCores[scheme]
		for _, k := range tensor.Linears[scheme] {
			if s.skips(12) {
				continue
			}
			s.begin(st.name)
			linearMixes[s.IntN(3)](s, st.fewBits(s, k.Cols+3, 2*k.Depth+40), k.Rows)
			for i, mix := range linearMixes {
				terms := 1 + i/3
				s.begin(st.name)
				mix(s, st.fewBits(s, 1+s.IntN(20), 1+s.IntN(140)), (k.Rows+pick(s, 0, -1, 3))/terms)
			}
		}
	}
}

// linearViews has windows that start inside a tile, a block and a byte, and their transposes.
func linearViews(s *session) {
	for _, st := range storages {
		whole := st.fewBits(s, 50, 320)
		for _, w := range []linalg.Operator{
			whole.T(), whole.Slice(23, 41), window(whole, 1, 30, 128, 300), window(whole, 7, 9, 96, 320),
			window(whole, 5, 26, 3, 140), window(whole, 25, 50, 31, 70).T(),
		} {
			if !s.skips(8) {
				s.begin("a view of " + st.name)
				linearMixes[s.IntN(len(linearMixes))](s, w, 1+s.IntN(4))
			}
		}
	}
}

// linearKeepsInputs multiplies by the identity, which shows an input that loses any bit.
func linearKeepsInputs(s *session) {
	const n = 64
	identity := make([]float32, n*n)
	for i := range n {
		identity[i*(n+1)] = 1
	}
	blocks := mx.MXFP4.Make(n * n)
	mx.Quantize(blocks, identity, mx.Options{})
	keepsInputs[float32](s, linalg.NewBlocks(n, n, blocks), 100)
	keepsInputs[half.Half](s, linalg.NewBlocks(n, n, blocks), 15)
	keepsInputs[float32](s, plainly[half.BF16]().make(s, n, n, identity), 100)
}

func keepsInputs[X linalg.Element](s *session, identity linalg.Operator, binades int) {
	s.begin(fmt.Sprintf("%T by the identity", []X{}))
	n, _ := identity.Dims()
	x := newMatrix[X](s, false, 3, n, func() float32 {
		return float32(math.Ldexp(2*s.Float64()-1, s.IntN(2*binades)-binades))
	})
	dst := newMatrix[float32](s, false, 3, n, nan)
	must(gpu.Linear(s.stream, dst.onDevice, x.onDevice, s.upload(identity)))
	for i := range 3 {
		x.onHost.Row(dst.host[i*dst.onHost.Stride:][:n], i)
	}
	compare(canonical(download(s, dst.device)), canonical(dst.host))
}

// linearAnyWeights has every code of every format, and scales that are extreme or not finite.
func linearAnyWeights(s *session) {
	const rows, cols = 18, 64
	normal := func() float32 { return float32(s.NormFloat64()) }
	for _, f := range s.formats() {
		for _, isWild := range []bool{false, true} {
			if s.skips(10) {
				continue
			}
			s.begin(fmt.Sprintf("%+v, wild %v", f.Spec(), isWild))
			scales := s.floats(rows, normal)
			if isWild {
				copy(scales, []float32{0, 0x1p-140, 0x1p-90, 0x1p126, -math.MaxFloat32, float32(math.Inf(1)), nan()})
			}
			w := linalg.NewScaled(rows, cols, s.anyCodes(f, rows*cols, isWild), 1, cols, scales)
			boundedLinear[float32](s, w, 2, float64(half.MaxAbs(scales)), func() float32 { return normal() / 1024 })
		}
	}
	for scheme := mx.MXFP8E4M3; scheme <= mx.NVFP4; scheme++ {
		for _, middle := range []int{3, 60, 90, 127, 140, 160, 250} {
			if s.skips(6) {
				continue
			}
			s.begin(fmt.Sprintf("%v with scale codes near %d", scheme, middle))
			blocks := scheme.Make(rows * cols)
			blocks.Elements = s.anyCodes(blocks.Elements.Format, rows*cols, middle == 140)
			blocks.TensorScale = pick[float32](s, 0.0003, 0.7, 900, 0x1p-120)
			for i := range blocks.Scales.Data {
				blocks.Scales.Data[i] = uint8(middle + s.IntN(9) - 3)
			}
			scales := make([]float32, blocks.Scales.Len)
			microfloat.Widen(scales, blocks.Scales)
			largest := float64(half.MaxAbs(scales)) * float64(max(blocks.TensorScale, 1))
			boundedLinear[half.BF16](s, linalg.NewBlocks(rows, cols, blocks), 4, largest, normal)
		}
	}
	const raggedCols = 101 // A store pads these rows to whole bytes or blocks.
	for number, store := range []*linalg.Store{
		linalg.NewBlockStore(raggedCols, mx.NVFP4), linalg.NewBlockStore(raggedCols, mx.MXFP4),
		linalg.NewScaledStore(raggedCols, microfloat.E2M5FN), linalg.NewScaledStore(raggedCols, microfloat.E2M1FN),
	} {
		s.begin(fmt.Sprint("store ", number))
		for i := range rows {
			must(store.Append(s.floats(raggedCols, func() float32 { return normal() / float32(1+600*(i%3)) })))
		}
		boundedLinear[float32](s, store, 2, 1, normal)
		boundedLinear[half.BF16](s, store.Slice(1, rows).T(), 2, 1, normal)
	}
}

// linearAnyInputs has inputs that are not finite, and ones whose sums fit float32 only once they are scaled.
func linearAnyInputs(s *session) {
	const rows, cols = 19, 160
	weights := s.floats(rows*cols, func() float32 { return float32(s.NormFloat64()) * 0x1p-20 })
	for scheme := range tensor.Schemes {
		w, err := linalg.QuantizeTiles(linalg.NewMatrix(rows, cols, weights), microfloat.E4M3FN, 8, 128)
		must(err)
		if scheme != tensor.FP8 {
			blocks := [...]mx.Scheme{mx.NVFP4, mx.MXFP4, mx.MXFP8E4M3}[scheme].Make(len(weights))
			mx.Quantize(blocks, weights, mx.Options{})
			w = linalg.NewBlocks(rows, cols, blocks)
		}
		for _, k := range tensor.Linears[scheme] {
			if s.skips(6) {
				continue
			}
			s.begin(fmt.Sprint("extreme inputs to ", k.Name))
			boundedLinear[half.BF16](s, w, k.Rows/2+1, 1, func() float32 { return (s.Float32() - 0.5) * 0x1p127 })
			boundedLinear[float32](s, w, k.Rows/3, 1, func() float32 {
				if s.IntN(cols) == 0 {
					return math.Float32frombits(pick[uint32](s, 0x7f800000, 0xff800000, 0x7f800001))
				}
				return (2*s.Float32() - 1) * math.MaxFloat32
			})
		}
	}
}

// boundedLinear holds Linear to the rows that the CPU widens. The same call must give the same
// bits, and a 16-bit result must be those, rounded.
func boundedLinear[X linalg.Element](s *session, w linalg.Operator, inputs int, largestScale float64, value func() float32) {
	rows, cols := w.Dims()
	x, dst, o := newMatrix[X](s, false, inputs, cols, value), newMatrix[float32](s, false, inputs, rows, nan), s.upload(w)
	run := func() []float32 {
		must(gpu.Linear(s.stream, dst.onDevice, x.onDevice, o))
		return download(s, dst.device)
	}
	got := run()
	compare(run(), got)
	sums := dst.onHost
	sums.Data = got
	checkRounded[half.BF16](s, x.onDevice, o, sums)
	checkRounded[half.Half](s, x.onDevice, o, sums)
	const forScales = 2
	b := bound{terms: cols + forScales, underflow: max(largestScale, 1), isOnTensorCores: s.device.TensorCores() == nil}
	row, input := make([]float32, cols), make([]float32, cols)
	for i := range inputs {
		x.onHost.Row(input, i)
		for j := range rows {
			w.Row(row, j)
			b.check(got[i*dst.onHost.Stride+j], input, row)
		}
	}
}

func checkRounded[D, X linalg.Element](s *session, x gpu.Matrix[X], w *gpu.Operator, sums linalg.Matrix[float32]) {
	dst, want := newMatrix[D](s, false, sums.Rows, sums.Cols, nan), make([]D, sums.Cols)
	must(gpu.Linear(s.stream, dst.onDevice, x, w))
	got := download(s, dst.device)
	for i := range sums.Rows {
		half.Convert(want, sums.Data[i*sums.Stride:][:sums.Cols])
		compare(canonical(got[i*dst.onHost.Stride:][:sums.Cols]), canonical(want))
	}
}
