package codec

import (
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/isa"
)

// Widen sets dst to the values of packed codes, rounded to nearest even where D
// cannot hold them.
func Widen[D half.Float](f *Format, dst []D, src []byte) {
	j := widening{format: f, decoder: f.decoder(false), scales: oneScale(1)}
	j.factor = j.decoder.plan.unit
	if j.factor != 1 {
		j.stages = stageMultiply
	}
	widen(&j, dst, src)
}

// WidenScaled is Widen for value × scale. See product.
func WidenScaled[D half.Float](f *Format, dst []D, src []byte, scale float32) {
	widenProducts(f, dst, src, oneScale(scale))
}

// WidenBlocks is WidenScaled with a scale for each block of 16 or 32 elements:
// the value of its code in scaleFormat, times tensorScale.
func WidenBlocks[D half.Float](f *Format, dst []D, src []byte, scaleFormat *Format, scaleCodes []byte, blockShift int, tensorScale float32) {
	widenProducts(f, dst, src, scales{&scaleFormat.decoder(true).values, scaleCodes, blockShift, tensorScale})
}

// scales says that element i is multiplied by values[codes[i>>blockShift]] × tensor.
type scales struct {
	values     *[256]float32
	codes      []byte
	blockShift int
	tensor     float32
}

var oneValue, oneCode = [256]float32{1}, [1]byte{}

// oneScale makes the whole slice one block.
func oneScale(scale float32) scales { return scales{&oneValue, oneCode[:], 63, scale} }

// A widening is one call's settings. The functions below take a part of its
// slices, and the index at which that part starts.
type widening struct {
	format  *Format
	decoder *decoder
	scales  scales
	limit   float32 // where products saturate; 0 without scales
	stages  stage
	factor  float32 // the tensor scale times the plan's unit; 0 if the kernels cannot serve
}

func widenProducts[D half.Float](f *Format, dst []D, src []byte, s scales) {
	j := widening{format: f, decoder: f.decoder(true), scales: s, limit: math.MaxFloat32, stages: stageMultiply}
	switch any(dst).(type) {
	case []half.Half:
		j.limit = half.MaxHalf
	case []half.BF16:
		j.limit = half.MaxBF16
	}
	if unit := j.decoder.plan.unit; isRegular(s.tensor) && s.tensor*unit/unit == s.tensor {
		j.factor = s.tensor * unit
	}
	widen(&j, dst, src)
}

func widen[D half.Float](j *widening, dst []D, src []byte) {
	if _, isBF16 := any(dst).([]half.BF16); unsafe.Sizeof(dst[0]) == 4 || isBF16 && j.stages == 0 && isa.SIMD() {
		widenDirect(j, dst, src, 0)
	} else {
		widenStaged(j, dst, src)
	}
}

func widenStaged[D half.Float](j *widening, dst []D, src []byte) {
	var floats [floatStageLen]float32
	for i, n := range isa.Pieces(len(dst), len(floats)) {
		widenDirect(j, floats[:n], src[j.format.Size(i):], i)
		half.Convert(dst[i:i+n], floats[:n])
	}
}

// widenDirect takes the types that the kernel writes: float32, and unscaled BF16.
func widenDirect[D half.Float](j *widening, dst []D, src []byte, at int) {
	f, whole := j.format, isa.Whole(len(dst), groupLen)
	if !isa.SIMD() || j.factor == 0 {
		j.portable(any(dst).([]float32), src, at)
		return
	}
	var stages stage
	if len(dst) >= isa.StreamLen && uintptr(unsafe.Pointer(&dst[0]))%32 == 0 {
		stages = stageStream
	}
	isDirect := f.isDirect && (f.packing != stageSixes || j.decoder.plan.count <= 1) // that reader has one patch
	if isDirect {
		for i, n := range isa.Chunks(whole) {
			if !widenGroups(j, dst[i:i+n], src[f.Size(i):], at+i, stages|f.packing) {
				j.portable(any(dst[i:i+n]).([]float32), src[f.Size(i):], at+i)
			}
		}
	} else if whole > 0 {
		codes := new(codeStage).aligned()
		for i, n := range isa.Pieces(whole, len(codes)) {
			f.Unpack(codes[:n], src[f.Size(i):])
			if !widenGroups(j, dst[i:i+n], codes, at+i, stages) {
				j.lookUp(any(dst[i:i+n]).([]float32), codes[:n], at+i)
			}
		}
	}
	switch last := len(dst) - groupLen; {
	case whole == len(dst):
	case isDirect && f.isGroupAt(last) && j.limit == 0:
		widenGroups(j, dst[last:], src[f.Size(last):], 0, f.packing)
	default:
		widenTail(j, dst[whole:], src[f.Size(whole):], at+whole)
	}
}

// widenTail pads less than a group to a whole one, scale codes too.
func widenTail[D half.Float](j *widening, dst []D, src []byte, at int) {
	var values [groupLen]D
	var codes [groupLen]byte
	var scaleCodes [2]byte
	j.format.Unpack(codes[:len(dst)], src)
	copy(scaleCodes[:], j.scales.codes[at>>j.scales.blockShift:])
	padded := *j
	padded.scales.codes = scaleCodes[:]
	if widenGroups(&padded, values[:], codes[:], 0, 0) {
		copy(dst, values[:])
	} else {
		j.lookUp(any(dst).([]float32), codes[:len(dst)], at)
	}
}

// widenGroups runs the kernels, on at most a chunk of whole groups. They do
// not saturate, so this reports false if a product may have needed that.
func widenGroups[D half.Float](j *widening, dst []D, src []byte, at int, stages stage) bool {
	if unsafe.Sizeof(dst[0]) == 2 {
		stages |= stageBF16
	} else {
		done := j.widenByHalf(unsafe.Pointer(&dst[0]), src, len(dst), at, stages)
		if done == len(dst) {
			return true
		}
		dst, src, at = dst[done:], src[j.format.Size(done):], at+done
	}
	plan, s := j.decoder.plan, &j.scales
	largest := widenSIMD(unsafe.Pointer(&dst[0]), &src[0], len(dst), plan, plan.stages|j.stages|stages,
		s.values, &s.codes[at>>s.blockShift], s.blockShift, j.factor)
	return j.limit == 0 || largest/plan.unit*j.decoder.max <= j.limit
}

func (j *widening) portable(dst []float32, src []byte, at int) {
	if j.format.Width() == 8 {
		j.lookUp(dst, src[:len(dst)], at)
		return
	}
	var codes [codeStageLen / 8]byte
	for i, n := range isa.Pieces(len(dst), len(codes)) {
		j.format.Unpack(codes[:n], src[j.format.Size(i):])
		j.lookUp(dst[i:i+n], codes[:n], at+i)
	}
}

// lookUp is the kernel's portable twin, for one code a byte.
func (j *widening) lookUp(dst []float32, codes []byte, at int) {
	values, s := &j.decoder.values, &j.scales
	if j.limit == 0 {
		lookUpEach(dst, codes, values)
		return
	}
	for start, n := range isa.Pieces(len(codes), 1<<min(s.blockShift, 16)) {
		scale := product(s.values[s.codes[(at+start)>>s.blockShift]], s.tensor, math.MaxFloat32)
		block := dst[start : start+n]
		for i, code := range codes[start : start+n] {
			if block[i] = values[code] * scale; math.Float32bits(block[i])<<1 > math.Float32bits(j.limit)<<1 {
				block[i] = product(values[code], scale, j.limit)
			}
		}
	}
}

// product is x × y, except that finite factors saturate at limit, and every NaN
// is the positive one without payload.
func product(x, y, limit float32) float32 {
	p := x * y
	switch {
	case p != p:
		return quietNaN
	case x-x == 0 && y-y == 0:
		return min(max(p, -limit), limit)
	}
	return p
}
