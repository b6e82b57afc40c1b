package linalg

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// A quantized is a matrix of tiles, or of blocks.
type quantized struct {
	rows, cols         int
	codes              microfloat.Vector
	tileRows, tileCols int
	scales             []float32
	blocks             *mx.Blocks
}

var (
	schemes = []mx.Scheme{mx.MXFP8E4M3, mx.MXFP8E5M2, mx.MXFP6E2M3, mx.MXFP6E3M2, mx.MXFP4, mx.NVFP4}
	formats = []*microfloat.Format{
		microfloat.E4M3FN, microfloat.E5M2, microfloat.E2M1FN, microfloat.E4M3FNUZ, microfloat.E3M2FN, microfloat.E8M0FNU,
		fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 3, MantissaBits: 4})),
		fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 5, MantissaBits: 2, BiasOffset: -3})),
		fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 2, MantissaBits: 1})),
		fixture.Must(microfloat.New(microfloat.Spec{ExponentBits: 2, MantissaBits: 2, Unsigned: true})),
	}
	// Batches of these sizes meet each method, and an odd input out.
	batchSizes = []int{1, 2, 3, 8, 12, 21, 37}
)

func inTiles(rng *rand.Rand, f *microfloat.Format, rows, cols, tileRows, tileCols int) *quantized {
	q := &quantized{rows: rows, cols: cols, codes: f.Make(rows * cols), tileRows: tileRows, tileCols: tileCols}
	values := generate(rows*cols, rng.NormFloat64)
	for i, x := range values {
		if f.Spec().Unsigned {
			values[i] = math.Abs(x) + 0.01
		}
	}
	_ = microfloat.NarrowScaled(q.codes, values, 1)
	q.scales = fixture.As[float32](generate((rows+tileRows-1)/tileRows*((cols+tileCols-1)/tileCols), rng.NormFloat64))
	return q
}

func inBlocks(rng *rand.Rand, s mx.Scheme, rows, cols int) *quantized {
	b, values := s.Make(rows*cols), generate(rows*cols, rng.NormFloat64)
	for block := range slices.Chunk(values, 16) {
		size := math.Ldexp(1, rng.IntN(6))
		for i := range block {
			block[i] *= size
		}
	}
	mx.Quantize(b, values, mx.Options{})
	return &quantized{rows: rows, cols: cols, codes: b.Elements, blocks: b}
}

// everyKind has each scheme, and each format in the tiles given.
func everyKind(rng *rand.Rand, rows, cols, tileRows, tileCols int) (all []*quantized) {
	for _, s := range schemes {
		all = append(all, inBlocks(rng, s, rows, cols))
	}
	for _, f := range formats {
		all = append(all, inTiles(rng, f, rows, cols, tileRows, tileCols))
	}
	return all
}

func (q *quantized) String() string {
	if q.blocks != nil {
		return fmt.Sprintf("%v %d×%d", q.blocks.Scheme, q.rows, q.cols)
	}
	return fmt.Sprintf("%v %d×%d in %d×%d", q.codes.Format, q.rows, q.cols, q.tileRows, q.tileCols)
}

func (q *quantized) operator() Operator {
	if q.blocks != nil {
		return NewBlocks(q.rows, q.cols, q.blocks)
	}
	return NewScaled(q.rows, q.cols, q.codes, q.tileRows, q.tileCols, q.scales)
}

// widened returns the matrix that q stands for, and its largest scale or 1.
func (q *quantized) widened() (weights []float32, largestScale float64) {
	weights, largestScale = make([]float32, q.rows*q.cols), 1
	scales := q.scales
	if q.blocks != nil {
		mx.Dequantize(weights, q.blocks)
		scales = make([]float32, q.blocks.Scales.Len)
		microfloat.Widen(scales, q.blocks.Scales)
	}
	for i, row := 0, make([]float32, q.cols); q.blocks == nil && i < q.rows; i++ {
		for j, n := range isa.Pieces(q.cols, q.tileCols) {
			from := j / 8 * 8 // where a byte starts
			scale := scales[i/q.tileRows*((q.cols-1)/q.tileCols+1)+j/q.tileCols]
			microfloat.WidenScaled(row[from:j+n], q.codes.Slice(i*q.cols+from, i*q.cols+j+n), scale)
			copy(weights[i*q.cols+j:], row[j:j+n])
		}
	}
	for _, s := range scales {
		if s-s == 0 {
			largestScale = max(largestScale, math.Abs(float64(s)))
		}
	}
	return weights, largestScale
}

// check compares q's rows, and its products with batches of the inputs x, with those of the widened matrix.
func (q *quantized) check(t *testing.T, x []float64, batches ...int) {
	t.Helper()
	q.reference().check(t, q.operator(), x, batches...)
}

func (q *quantized) checkBothWays(t *testing.T, x []float64, batches ...int) {
	t.Helper()
	q.check(t, x, batches...)
	q.reference().transposed().check(t, q.operator().T(), x, 1, 2)
}

func (q *quantized) reference() reference {
	values, largestScale := q.widened()
	return reference{q.String(), q.rows, q.cols, values, largestScale}
}

func TestScaledProductsKeepTheBound(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, s := range [][4]int{{13, 352, 1, 352}, {21, 352, 3, 128}, {9, 128, 9, 128},
			{11, 224, 1, 64}, {6, 96, 4, 48}, {5, 160, 2, 7}} {
			for _, q := range everyKind(rng, s[0], s[1], s[2], s[3]) {
				q.check(t, generate(37*q.cols, rng.NormFloat64), batchSizes...)
			}
		}
	})
}

func TestScaledLongShapes(t *testing.T) {
	const long = 16384 + 320 // more than one pass of the fused kernels
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, q := range []*quantized{
			inTiles(rng, microfloat.E4M3FN, 5, long, 2, 192), inTiles(rng, microfloat.E2M1FN, 5, long+8, 1, long+8),
			inBlocks(rng, mx.NVFP4, 5, long+16), inBlocks(rng, mx.MXFP8E4M3, 4, long),
			inTiles(rng, microfloat.E4M3FN, skinnyCols+35, 64, 128, 64), inBlocks(rng, mx.MXFP4, 1100, 64),
		} {
			q.check(t, generate(37*q.cols, rng.NormFloat64), batchSizes...)
		}
	})
}

func TestScaledSmallShapesStayInBounds(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		codes, scales, out := arenas(t, 1<<14)
		x := generate(37*208, rng.NormFloat64)
		for rows := range 10 {
			for cols := 0; cols <= 208; cols += kerneltest.Thinning(8, 40) {
				f, s := formats[rng.IntN(5)], schemes[rng.IntN(len(schemes))]
				for _, q := range []*quantized{
					inTiles(rng, f, rows, cols, 1+rng.IntN(4), []int{64, 128, 24, 300}[rng.IntN(4)]),
					inBlocks(rng, s, rows, cols/s.BlockLen()*s.BlockLen()),
				} {
					for _, end := range kerneltest.Ends {
						q.codes.Data = kerneltest.Place(codes, end, slices.Clone(q.codes.Data))
						if q.blocks == nil {
							q.scales = kerneltest.Place(scales, end, slices.Clone(q.scales))
						} else {
							q.blocks.Elements, q.blocks.Scales.Data = q.codes,
								kerneltest.Place(scales, end, slices.Clone(q.blocks.Scales.Data))
						}
						q.checkBothWays(t, x, batchSizes[rng.IntN(len(batchSizes))])
						m := batchSizes[rng.IntN(len(batchSizes))]
						q.operator().MulBatch(NewMatrix(m, rows, kerneltest.Blank[float32](out, end, m*rows)),
							NewMatrix[float32](m, q.cols, nil))
						require.True(t, out.Intact(), "%v", q)
					}
				}
			}
		}
	})
}

// Each row has one code throughout, or one scale code.
func TestEveryCodeAndScale(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		x := generate(37*64, func() float64 { return rng.Float64() / 64 })
		for _, q := range everyKind(rng, 256, 64, 1, 64) {
			rowSize := len(q.codes.Data) / 256
			for code := range 256 {
				q.codes.Data[code*rowSize+rng.IntN(rowSize)] = byte(code)
			}
			q.checkBothWays(t, x, batchSizes...)
			if q.blocks == nil {
				continue
			}
			for code := range 256 {
				q.blocks.Scales.Data[code*q.blocks.Scales.Len/256+rng.IntN(2)] = byte(code)
			}
			q.checkBothWays(t, x, batchSizes...)
		}
	})
}

func TestExtremeScalesAndInputs(t *testing.T) {
	extremes := fixture.As[float32]([]float64{nan, inf, 0, 1e-45, 1e-40, 1e-36, 1e-20, 1e20, 1e36, -3e38})
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, size := range []float64{1e-42, 1e-30, 1, 1e30, 3e38} {
			x := generate(37*128, func() float64 { return size * rng.Float64() })
			for _, f := range formats[:3] {
				q := inTiles(rng, f, 3*len(extremes), 128, 1, 64)
				for i, scale := range extremes {
					q.scales[6*i], q.scales[6*i+2], q.scales[6*i+3] = scale, scale, scale
				}
				q.checkBothWays(t, x, batchSizes...)
			}
			for _, q := range []*quantized{inBlocks(rng, mx.MXFP8E4M3, 8, 128), inBlocks(rng, mx.MXFP4, 8, 128)} {
				for i := range q.blocks.Scales.Data {
					q.blocks.Scales.Data[i] = []byte{0, 1, 10, 100, 200, 240, 254, 127}[i/4]
				}
				q.checkBothWays(t, x, batchSizes...)
			}
			q := inBlocks(rng, mx.NVFP4, 8, 128)
			for _, q.blocks.TensorScale = range extremes {
				q.checkBothWays(t, x, batchSizes...)
			}
		}
	})
}

// Such a weight is not its code times its scale. Each scale is alone, since a NaN in another row would hide a column.
func TestWeightsThatAreSubnormalOrSaturate(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for scale, size := range map[float32]float64{1e-45: 1e30, 3e38: 1e-30} {
			q := inTiles(seeded(), microfloat.E4M3FN, 3, 128, 1, 64)
			clear(q.scales)
			q.scales[3] = scale
			q.checkBothWays(t, generate(4*128, func() float64 { return size * rng.Float64() }), 1, 4)
		}
	})
}

// An input that was rounded with its block, or summed with it, would lose the rest.
func TestOutlierBesideZeroWeight(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		x := generate(37*64, rng.NormFloat64)
		for i := 0; i < len(x); i += 64 {
			x[i] = 1e37
		}
		for _, q := range everyKind(rng, 8, 64, 1, 64) {
			for i := range q.rows {
				q.codes.Data[i*len(q.codes.Data)/q.rows] = 0
			}
			q.check(t, x, batchSizes...)
		}
	})
}

func TestLinearTakesAnyElementTypes(t *testing.T) {
	rng := seeded()
	q := inBlocks(rng, mx.NVFP4, 19, 128)
	weights, _ := q.widened()
	for _, w := range []Operator{q.operator(), NewMatrix(19, 128, weights)} {
		for _, m := range batchSizes {
			x, want := normals(rng, m*128), NewMatrix[float32](m, 19, nil)
			w.MulBatch(want, stored[float32](x, m, 128, NoTrans, 0))
			got := stored[bf16](repeated(m*19, 0), m, 19, NoTrans, 3)
			Linear(got, stored[f16](x, m, 128, NoTrans, 5), w)
			kerneltest.RequireSame(t, stored[bf16](fixture.As[float64](want.Data), m, 19, NoTrans, 3).Data, got.Data, m)
		}
	}
}

func TestScaledBitsDoNotDependOnGoroutines(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	const rows, cols = 1203, 1120
	rng := seeded()
	fp8, fp4, x := inTiles(rng, microfloat.E4M3FN, rows, cols, 128, 128),
		inBlocks(rng, mx.NVFP4, rows, cols), fixture.Normal[float32](37*cols, 1)
	fp8.codes.Data[700*cols] = 0x7f // its companions change with the regions
	kerneltest.EachPath(t, func(t *testing.T) {
		for _, w := range []Operator{fp8.operator(), fp4.operator()} {
			for _, m := range batchSizes[:kerneltest.Thinning(len(batchSizes), 2)] {
				var results [2]Matrix[float32]
				for i, procs := range []int{1, 3} {
					runtime.GOMAXPROCS(procs)
					results[i] = NewMatrix[float32](m, rows, nil)
					w.MulBatch(results[i], NewMatrix(m, cols, x[:m*cols]))
				}
				kerneltest.RequireSame(t, results[0].Data, results[1].Data, m)
			}
		}
	})
}

func TestBadScaledShapesPanic(t *testing.T) {
	codes, sixes, blocks := microfloat.E4M3FN.Make(64), microfloat.E3M2FN.Make(6), mx.MXFP4.Make(64)
	w, out := NewBlocks(2, 32, blocks), []float32{7, 7, 7}
	for want, call := range map[string]func(){
		"cannot make a 3×32 matrix of 64 codes": func() { NewScaled(3, 32, codes, 1, 32, out) },
		"cannot make a -2×-32 matrix":           func() { NewBlocks(-2, -32, blocks) },
		"takes 2 scales, not 3":                 func() { NewScaled(2, 32, codes, 1, 32, out) },
		"a tile cannot be 0×32":                 func() { NewScaled(2, 32, codes, 0, 32, out) },
		"is not whole bytes":                    func() { NewScaled(3, 2, sixes, 1, 2, out) },
		"16 elements is not whole blocks of 32": func() { NewBlocks(4, 16, blocks) },
		"a 2×32 matrix by 32 elements into 3":   func() { w.MulVec(out, make([]float32, 32)) },
		"cannot copy row 2":                     func() { w.Row(make([]float32, 32), 2) },
		"cannot multiply 1×32 by 32×2 into 1×3": func() { w.MulBatch(NewMatrix(1, 3, out), NewMatrix[float32](1, 32, nil)) },
	} {
		func() {
			defer func() { assert.Contains(t, recover(), want) }()
			call()
		}()
	}
	assert.Equal(t, []float32{7, 7, 7}, out)
}

func (q *quantized) withCodes(codes []byte) Operator {
	q.codes.Data = codes
	if q.blocks != nil {
		q.blocks.Elements = q.codes
	}
	return q.operator()
}

func TestScaledShapesReachTheFusedKernels(t *testing.T) {
	const n = 128
	x, y := make([]float32, n), make([]float32, n)
	kernels := map[string]*quantized{
		"dotBytes": inTiles(seeded(), microfloat.E4M3FN, n, n, 64, 64), "dotByteBlocks": inBlocks(seeded(), mx.MXFP8E4M3, n, n),
		"dotNibbles": inBlocks(seeded(), mx.MXFP4, n, n), "dotShortNibbles": inBlocks(seeded(), mx.NVFP4, n, n),
	}
	if runtime.GOARCH == "amd64" {
		kernels["dotSixBlocks"] = inBlocks(seeded(), mx.MXFP6E2M3, n, n)
	}
	for kernel, q := range kernels {
		size := len(q.codes.Data)
		kerneltest.RequireReaches(t, kernel, isa.IceLake, size, func(codes []byte) { q.withCodes(codes).MulVec(y, x) })
		for _, call := range []func(w Operator){
			func(w Operator) { w.MulRows(y[:1], []int{0}, x) },
			func(w Operator) { w.SquaredDistances(y[:1], []int{0}, x) },
			func(w Operator) { w.RowNorms(y) },
			func(w Operator) { w.T().MulVec(y, x) },
		} {
			kerneltest.RequireReaches(t, strings.Replace(kernel, "dot", "strip", 1), isa.IceLake, size, func(codes []byte) {
				call(q.withCodes(codes))
			})
		}
		for set := range kerneltest.Paths() {
			want := strings.Replace(kernel, "dot", "strip", 1)
			if set.Has(isa.IceLake) {
				want = strings.Replace(kernel, "dot", "batch", 1) + "AVX512"
			}
			if set != isa.None {
				require.Equal(t, want, kerneltest.FirstReader(t, size, func(codes []byte) {
					q.withCodes(codes).MulBatch(NewMatrix[float32](3, n, nil), NewMatrix[float32](3, n, nil))
				}))
			}
		}
	}
	kerneltest.RequirePreemptible(t, func(y []float32, data []byte) {
		const cols = 1 << 14
		rows := len(data) / cols
		NewScaled(rows, cols, microfloat.Vector{Format: microfloat.E4M3FN, Len: len(data), Data: data},
			rows, cols, x[:1]).MulVec(y[:rows], make([]float32, cols))
	})
}

// The fused kernels hand rows that they cannot do to a far slower method, which would hide their faults.
func TestOrdinaryRowsAreNotWidened(t *testing.T) {
	kerneltest.EachPath(t, func(t *testing.T) {
		rng := seeded()
		for _, q := range everyKind(rng, 9, 256, 2, 128) {
			w := q.operator().(*weights)
			p := product{m: 2, n: 9, k: 256, alpha: 1, b: w.transposed(), kernels: kernels()}
			if !w.fuses() {
				continue
			}
			var s scratch
			p.a = plain(rowsAt(spanOf(fixture.Normal[float32](3*256, 1)), 256))
			p.sumCodes(s.sums.grid(2, 9), region{0, 2, 0, 9}, &s)
			assert.Empty(t, s.narrow, "%v", q)
		}
	})
}

func TestBlocksFollowTheirTensorScale(t *testing.T) {
	b, out := mx.NVFP4.Make(64), make([]float32, 1)
	w := NewBlocks(1, 64, b)
	for _, size := range []float32{3, 768} {
		mx.Quantize(b, slices.Repeat([]float32{size}, 64), mx.Options{})
		w.MulVec(out, slices.Repeat([]float32{1}, 64))
		assert.InEpsilon(t, 64*size, out[0], 1e-6)
	}
}

func TestQuantizeTilesGivesEachTileItsScale(t *testing.T) {
	const rows, cols = 11, 72
	values := fixture.Normal[bf16](rows*cols, 1)
	clear(values[:cols])
	src := stored[bf16](fixture.As[float64](values), rows, cols, NoTrans, 3)
	for _, f := range []*microfloat.Format{microfloat.E4M3FN, microfloat.E2M1FN, microfloat.E3M2FN} {
		for _, tile := range [][2]int{{1, cols}, {4, 32}, {3, 7}, {1, 1}, {999, 999}} {
			tileOf := func(i int) [2]int { return [2]int{i / cols / tile[0], i % cols / tile[1]} }
			largest, want := map[[2]int]float32{}, make([]float32, rows*cols)
			for i, x := range values {
				largest[tileOf(i)] = max(largest[tileOf(i)], x.Abs().Float32())
			}
			for i := range values {
				code, scale := f.Make(1), f.Scale(largest[tileOf(i)])
				require.NoError(t, microfloat.NarrowScaled(code, values[i:i+1], scale))
				microfloat.WidenScaled(want[i:i+1], code, scale)
			}
			w := fixture.Must(QuantizeTiles(src, f, tile[0], tile[1]))
			reference{fmt.Sprint(f, tile), rows, cols, want, 1}.check(t, w, repeated(cols, 1), 1)
		}
	}
}

func TestQuantizeTilesRefuses(t *testing.T) {
	for cause, x := range map[string]float64{"row 1: element 9 is NaN": nan,
		"row 1: element 9 is -Inf": -inf, "-2, at index 9": -2} {
		values := repeated(32, 3e38)
		values[16+9] = x
		_, err := QuantizeTiles(stored[float32](values, 2, 16, NoTrans, 0), microfloat.E5M3FNU, 1, 8)
		assert.ErrorContains(t, err, cause)
	}
	assert.Panics(t, func() { _, _ = QuantizeTiles(NewMatrix[f16](2, 3, nil), microfloat.E2M1FN, 1, 3) })
	assert.Panics(t, func() { _, _ = QuantizeTiles(NewMatrix[f16](2, 4, nil), microfloat.E2M1FN, 0, 4) })
	rows, cols := fixture.Must(QuantizeTiles(Matrix[f16]{Rows: 3}, microfloat.E4M3FN, 1, 0)).Dims()
	assert.Equal(t, [2]int{3, 0}, [2]int{rows, cols})
}
