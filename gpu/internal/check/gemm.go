package check

import (
	"fmt"
	"math"
	"slices"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/linalg"
)

// A call is a product's arguments, but for the data.
type call struct {
	m, n, k     int
	tA, tB      linalg.Transpose
	alpha, beta float32
	isAligned   bool // a and b are
}

func (s *session) randomCall(m, n, k int) call {
	return call{m, n, k, s.IntN(2) == 0, s.IntN(2) == 0, pick[float32](s, 1, -2, 0.5), pick[float32](s, 0, 0, 1, -3), false}
}

// A place is where the matrices of a product are.
type place bool

const onDevice, onHost place = false, true

type matrix[T linalg.Element] struct {
	mirror[T]
	onHost   linalg.Matrix[T]
	onDevice gpu.Matrix[T]
}

// newMatrix has rows and cols once transposed. Its gaps hold noise, and its last row has none.
func newMatrix[T linalg.Element](s *session, t linalg.Transpose, rows, cols int, value func() float32) matrix[T] {
	if t {
		rows, cols = cols, rows
	}
	stride, row := cols+pick(s, 0, s.IntN(9)), make([]float32, cols)
	if s.isAligned {
		stride += -stride & 7
	} else if stride%8 == 0 {
		stride++ // So no product goes to tensor cores by chance.
	}
	data := noise[T](s, max((rows-1)*stride+cols, 0))
	for i := range rows {
		for j := range row {
			row[j] = value()
		}
		half.Convert(data[i*stride:][:cols], row)
	}
	m := newMirror(s, data)
	return matrix[T]{m, linalg.Matrix[T]{Rows: rows, Cols: cols, Stride: stride, Data: m.host},
		gpu.Matrix[T]{Rows: rows, Cols: cols, Stride: stride, Data: m.device}}
}

// multiply leaves c.host as it was, and returns the result.
func multiply[T, C linalg.Element](s *session, p call, where place, a, b matrix[T], c matrix[C]) []C {
	if where == onDevice {
		must(gpu.Gemm(s.stream, p.tA, p.tB, p.alpha, a.onDevice, b.onDevice, p.beta, c.onDevice))
		return download(s, c.device)
	}
	c.onHost.Data = slices.Clone(c.host)
	must(gpu.GemmHost(s.device, p.tA, p.tB, p.alpha, a.onHost, b.onHost, p.beta, c.onHost))
	return c.onHost.Data
}

func nan() float32 { return float32(math.NaN()) }

// exactProduct has small integers, whose sums are the same in any order, and too long for 16 bits.
// What must not be read is NaN.
func exactProduct[T, C linalg.Element](s *session, p call, where place) {
	s.begin(fmt.Sprintf("%T into %T, %+v", []T{}, []C{}, p))
	integer := func() float32 { return float32(1 + 2*s.IntN(16) - 12) }
	factor, old := integer, func() float32 { return integer() / 8 } // so that no sum cancels it
	if p.alpha == 0 {
		factor = nan
	}
	if p.beta == 0 {
		old = nan
	}
	s.isAligned = p.isAligned
	a, b := newMatrix[T](s, p.tA, p.m, p.k, factor), newMatrix[T](s, p.tB, p.k, p.n, factor)
	s.isAligned = false
	c := newMatrix[C](s, false, p.m, p.n, old)
	got := multiply(s, p, where, a, b, c)
	linalg.Gemm(p.tA, p.tB, p.alpha, a.onHost, b.onHost, p.beta, c.onHost)
	compare(canonical(got), canonical(c.host))
	if where == onDevice {
		compare(canonical(download(s, c.wholeDevice)), canonical(c.wholeHost))
	}
}

// canonical leaves one zero and one NaN, since a product promises neither's sign.
func canonical[T linalg.Element](values []T) []T {
	wide, same := make([]float32, len(values)), slices.Clone(values)
	half.Convert(wide, values)
	for i, x := range wide {
		if x == 0 {
			clear(same[i : i+1])
		} else if math.IsNaN(float64(x)) {
			half.Convert(same[i:i+1], []float32{nan()})
		}
	}
	return same
}

var everyMix = []func(*session, call, place){
	exactProduct[half.BF16, half.BF16], exactProduct[half.BF16, half.Half], exactProduct[half.BF16, float32],
	exactProduct[half.Half, half.BF16], exactProduct[half.Half, half.Half], exactProduct[half.Half, float32],
	exactProduct[float32, half.BF16], exactProduct[float32, half.Half], exactProduct[float32, float32],
}

func gemmBits(s *session) { exactProducts(s, onDevice) }
func gemmHost(s *session) { exactProducts(s, onHost) }

// exactProducts has sizes on both sides of the kernel's tiles and slabs.
func exactProducts(s *session, where place) {
	shapes := [][3]int{{1, 1, 1}, {1, 9, 5}, {7, 1, 3}, {5, 6, 1}, {3, 130, 18}, {129, 4, 33}}
	if s.effort > Brief {
		shapes = append(shapes, [3]int{128, 128, 16}, [3]int{131, 140, 47}, [3]int{20, 30, 300})
	}
	if s.effort == Thorough {
		shapes = append(shapes, [3]int{1024, 512, 256}, [3]int{1500, 1111, 777}, [3]int{3, 70001, 9}, [3]int{70001, 2, 65})
	}
	for i, shape := range shapes {
		for j, product := range everyMix {
			p := s.randomCall(shape[0], shape[1], shape[2])
			p.tA, p.tB = (i+j)&1 != 0, (i+j)&2 != 0
			if s.effort > Brief || j == i*4%len(everyMix) {
				product(s, p, where)
			}
		}
	}
}

// gemmAligned has operands that tensor cores take, in every layout, with each edge ragged.
func gemmAligned(s *session) {
	shapes := [][3]int{{5, 3, 9}}
	if s.effort == Thorough {
		shapes = append(shapes, [3]int{2301, 518, 1003}, [3]int{256, 384, 512})
	}
	for layout := range 4 {
		for i, product := range everyMix[:6] { // those of 16 bits
			large := [][3]int{{131, 9, 270}, {13, 135, 71}, {128, 128, 64}}[i%3]
			for _, shape := range append(shapes, large) {
				p := s.randomCall(shape[0], shape[1], shape[2])
				p.tA, p.tB, p.isAligned = layout&1 != 0, layout&2 != 0, true
				if shape == large {
					p.beta = -3
				}
				if !s.skips(12) {
					product(s, p, onDevice)
				}
			}
		}
	}
	if s.effort > Brief {
		// Groups go down bands of 2048 rows, and this has a second, short one.
		exactProduct[half.BF16, half.BF16](s, call{m: 2050, n: 129, k: 3, alpha: 1, isAligned: true}, onDevice)
	}
}

// gemmSpecials has the products that need no multiplying, and those that are not finite.
func gemmSpecials(s *session) {
	for _, product := range everyMix {
		for _, beta := range []float32{0, 1, -3} {
			for _, p := range []call{
				{m: 3, n: 5, k: 4}, {m: 3, n: 5, alpha: 1}, {n: 5, k: 4, alpha: 1}, {m: 3, k: 4, alpha: 1},
				{m: 3, n: 5, k: 1, alpha: 0x1p20}, {m: 3, n: 5, k: 1, alpha: float32(math.Inf(1))},
				{m: 3, n: 5, k: 1, alpha: nan()},
			} {
				p.beta = beta
				if !s.skips(4) {
					product(s, p, onDevice)
					product(s, p, onHost)
				}
			}
		}
	}
}

func gemmBound(s *session) {
	boundedProducts(s, 1, 1, 1)
	s.isAligned = true
	boundedProducts(s, 1, 1, 1)
}

// gemmSubnormals has subnormal inputs of each type, and then subnormal products.
func gemmSubnormals(s *session) {
	boundedProducts(s, 0x1p-128, 0x1p-16, 0x1p10)
	if s.effort > Brief {
		boundedProducts(s, 0x1p-70, 0x1p-16, 0x1p-64)
	}
}

func boundedProducts(s *session, scale, halfScale, otherScale float32) {
	boundedProduct[half.BF16](s, scale, otherScale)
	boundedProduct[half.Half](s, halfScale, max(otherScale, halfScale))
	boundedProduct[float32](s, scale, otherScale)
}

// boundedProduct has a k of 3, which shows inputs that lose bits.
func boundedProduct[T linalg.Element](s *session, scaleA, scaleB float32) {
	for _, k := range []int{3, 100, 4096}[:1+s.effort] {
		p := s.randomCall(16<<s.effort, 24<<s.effort, k)
		p.tA, p.tB, p.alpha, p.beta = linalg.NoTrans, linalg.Trans, 1, 0
		s.begin(fmt.Sprintf("%T near %g and %g, %+v", []T{}, scaleA, scaleB, p))
		a := newMatrix[T](s, p.tA, p.m, k, func() float32 { return float32(s.NormFloat64()) * scaleA })
		b := newMatrix[T](s, p.tB, k, p.n, func() float32 { return float32(s.NormFloat64()) * scaleB })
		c := newMatrix[float32](s, false, p.m, p.n, nan)
		got, x, y := multiply(s, p, onDevice, a, b, c), make([]float32, k), make([]float32, k)
		is16Bits := len(driver.Bytes(a.host[:1])) == 2
		limit := bound{terms: k, underflow: 1, isOnTensorCores: s.isAligned && is16Bits && s.device.TensorCores() == nil}
		for i := range p.m {
			a.onHost.Row(x, i)
			for j := range p.n {
				b.onHost.Row(y, j)
				limit.check(got[i*c.onHost.Stride+j], x, y)
			}
		}
	}
}
