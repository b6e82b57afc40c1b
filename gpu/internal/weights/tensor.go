package weights

import (
	"encoding/binary"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/microfloat/mx"
)

// Laid is weights in the layout of weights.h, in package tensor.
type Laid struct {
	Scheme  tensor.Scheme
	Weights tensor.Weights
	Data    []byte
}

// A code's value and a scale are each zero or within these bounds. So a weight is a normal
// BF16, even after the largest scale has been taken out of it, and none saturates.
const (
	leastValue, mostValue = 0x1p-20, 0x1p20
	leastScale, mostScale = 0x1p-60, 0x1p40
)

// Unpacking returns a job that writes the weights with the factor's power of two, and what is left
// of the factor. That is at least 1, so a sum of them overflows only if the result does.
func Unpacking(w tensor.Weights) (job tensor.Unpacking, rest float32) {
	power := math.Ldexp(1, math.Ilogb(float64(w.Factor)))
	return tensor.Unpacking{Weights: w, Multiplier: pairOf(power)}, w.Factor / float32(power)
}

// A layout lays out one matrix.
type layout struct {
	*Packed
	Laid
	steps int

	isExact     [256]bool // by code: the kernel's decoding gives its value
	unitBinades int       // how far that decoding leaves a value below its place

	scaleBytes [256]byte // by scale code, as the kernel has them
	isInRange  [256]bool
}

// SchemeOnTensorCores is false if no kernel decodes such codes and tiles.
func (p *Packed) SchemeOnTensorCores() (scheme tensor.Scheme, isDecoded bool) {
	switch {
	case p.across.len > tensor.MostCols:
		return 0, false
	case p.scheme == 0:
		return tensor.FP8, p.format.Width() == 8 && p.across.changesOnlyAt(tensor.Step)
	case p.scheme == mx.NVFP4:
		scheme = tensor.NVFP4
	case p.scheme == mx.MXFP4:
		scheme = tensor.MXFP4
	default:
		scheme = tensor.MXFP8
	}
	return scheme, p.format.Width() == scheme.Width() && p.across.changesOnlyAt(p.scheme.BlockLen())
}

// ForTensorCores returns nil if the kernels would not give every weight exactly, as with a NaN or
// an extreme scale, or if the padding would waste much memory.
func (p *Packed) ForTensorCores(scheme tensor.Scheme) *Laid {
	l := &layout{Packed: p, steps: count.Groups(p.across.len, tensor.Step)}
	l.Scheme = scheme
	places := count.Groups(p.down.len, tensor.TileRows) * l.steps
	scalesAt := places * l.codesPerPlace()
	size := scalesAt + places*l.scalesPerPlace()
	const trifle = 64 << 10
	if size > p.size()+p.size()/8+trifle {
		return nil
	}
	l.Weights = tensor.Weights{ScalesAt: uint64(scalesAt), Rows: uint32(p.down.len), Cols: uint32(p.across.len), Factor: 1}
	if !l.planCodes() || !l.planScales() {
		return nil
	}
	l.Data = make([]byte, size)
	for i := range p.down.len {
		if !l.layRow(i) {
			return nil
		}
	}
	return &l.Laid
}

func (l *layout) codesPerPlace() int { return tensor.TileRows * tensor.Step * l.Scheme.Width() / 8 }

// scalesPerPlace is in bytes. FP8's float32 for each row takes as much as four blocks of 32.
func (l *layout) scalesPerPlace() int {
	if l.Scheme == tensor.NVFP4 {
		return tensor.TileRows * tensor.Step / 16
	}
	return tensor.TileRows * tensor.Step / 32
}

func isZeroOrWithin(x, least, most float32) bool {
	size := max(x, -x)
	return x == 0 || size >= least && size <= most
}

func isOrdinary(scale float32) bool { return scale >= leastScale && scale <= mostScale }

// pairOf returns a power of two as both BF16s of a word.
func pairOf(power float64) uint32 {
	return uint32(half.BF16FromFloat32(float32(power)).Bits()) * 0x10001
}

// planCodes finds the codes that are right when their fields are read as the bottom of a BF16's.
func (l *layout) planCodes() bool {
	const bf16Bias, bf16Mantissa = 127, 7
	spec := l.format.Spec()
	bias := 1<<(spec.ExponentBits-1) - 1 + spec.BiasOffset
	l.unitBinades = bf16Bias - bias
	if spec.Unsigned || bias < 0 || l.unitBinades < 0 {
		return false
	}
	l.Weights.Shift = uint32(8 - spec.ExponentBits)
	l.Weights.Unit = pairOf(math.Ldexp(1, l.unitBinades))
	sign := 1 << (l.format.Width() - 1)
	for code := range 2 * sign {
		bits := code/sign<<15 | code%sign<<(bf16Mantissa-spec.MantissaBits)
		decoded := math.Ldexp(half.BF16FromBits(uint16(bits)).Float64(), l.unitBinades)
		value := l.format.Decode(uint8(code))
		l.isExact[code] = decoded == float64(value) && isZeroOrWithin(value, leastValue, mostValue)
	}
	return l.isExact[0] // This is the padding.
}

// planScales gives each block the BF16 that takes a decoded code to its weight, but for the factor.
func (l *layout) planScales() bool {
	if l.Scheme == tensor.FP8 {
		return true
	}
	largest := l.largestScale()
	if !isZeroOrWithin(largest, leastScale, mostScale) || !isOrdinary(l.tensorScale) {
		return false
	}
	// The largest block's multiplier must be a BF16.
	const bf16Bias, topBinade = 127, 127
	binade := math.Ilogb(float64(max(largest/l.tensorScale, leastScale)))
	taken := max(binade+l.unitBinades-topBinade, 0)
	l.Weights.Factor = float32(math.Ldexp(float64(l.tensorScale), taken))
	for code, scale := range l.blockScales {
		l.isInRange[code] = isOrdinary(scale)
		bits := math.Float32bits(scale) + uint32(l.unitBinades-taken)<<23
		l.scaleBytes[code] = byte(bits >> 23)
		if l.Scheme == tensor.NVFP4 {
			const lowestField = bf16Bias + topBinade - 31 // 5 bits count the binades from here.
			l.scaleBytes[code] = byte(bits>>20 - lowestField<<3)
		}
	}
	// A larger factor would magnify what a sum loses to underflow past the error bound.
	return l.Weights.Factor <= max(largest, 1)
}

// layRow puts each run of a row where the lane that takes it will look.
func (l *layout) layRow(i int) bool {
	const fourSize, loadSize = 16, 32 * 16 // what a lane, and a warp, load at once
	width, codes := l.Scheme.Width(), l.row(i)
	g, lower := i%8, i%tensor.TileRows/8
	firstTile := l.down.tileOf(i) * l.across.tiles()
	for j := 0; j < l.across.len; j += runLen {
		place := i/tensor.TileRows*l.steps + j/tensor.Step
		lane, run := g*4+j%64/16, j%tensor.Step/64*2+j%16/8
		src := codes[j/runLen*width:][:width]
		scales := l.Data[int(l.Weights.ScalesAt)+place*l.scalesPerPlace():]
		tile := firstTile + l.across.tileOf(j)
		if l.Scheme == tensor.FP8 {
			if !isZeroOrWithin(l.scales[tile], leastScale, mostScale) {
				return false
			}
			binary.LittleEndian.PutUint32(scales[(g*2+lower)*4:], math.Float32bits(l.scales[tile]))
		} else if code := l.scaleCodes[tile]; l.isInRange[code] {
			word := lane * 16 / l.scheme.BlockLen()
			scales[word*4+run/2*2+lower] = l.scaleBytes[code]
		} else if l.areZeros(src, l.blockScales[code]) {
			continue // Blocks of zeros have the least scale of all.
		} else {
			return false
		}
		four := l.Data[place*l.codesPerPlace()+lane*fourSize+lower*8:]
		if width == 4 {
			binary.LittleEndian.PutUint32(four[run/2*loadSize+run%2*4:], evenNibblesFirst(binary.LittleEndian.Uint32(src)))
		} else if !l.layBytes(four[run*loadSize:], src) {
			return false
		}
	}
	return true
}

// areZeros reports whether a run's codes times a scale all are.
func (l *layout) areZeros(run []byte, scale float32) bool {
	for j := range runLen {
		if float64(l.format.Decode(codeAt(run, j, l.format.Width())))*float64(scale) != 0 {
			return false
		}
	}
	return true
}

// layBytes gives each word its even columns, and then its odd.
func (l *layout) layBytes(dst, run []byte) (areExact bool) {
	areExact = true
	for j, from := range [runLen]int{0, 2, 1, 3, 4, 6, 5, 7} {
		dst[j] = run[from]
		areExact = areExact && l.isExact[run[from]]
	}
	return areExact
}

// evenNibblesFirst swaps the middle nibbles of each half, and then the middle bytes.
func evenNibblesFirst(word uint32) uint32 {
	word = word&0xF00FF00F | word&0x00F000F0<<4 | word&0x0F000F00>>4
	return word&0xFF0000FF | word&0x0000FF00<<8 | word&0x00FF0000>>8
}
