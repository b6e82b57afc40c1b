package codec

import (
	"math"
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
)

// Widen sets dst to the values of packed codes, rounded to nearest even where D
// cannot hold them.
func Widen[D half.Float](f *Format, dst []D, src []byte) {
	j := widening{format: f, decoder: f.decoder(false), scales: OneScale(1)}
	j.chooseRoute()
	widen(&j, dst, src)
}

// WidenTimes is WidenScaled with OneScale. Rows and tiles of weights are short,
// so it takes a few whole groups that cannot saturate straight to the kernel.
func WidenTimes[D half.Float](f *Format, dst []D, src []byte, scale float32) {
	short := uint(isa.ChunkLen)
	if kernels().hasByHalf {
		short = 256 // From here on, choosing the better of two routes repays itself.
	}
	d, n := f.decoders[1].Load(), len(dst)
	isOneCall := unsafe.Sizeof(dst[0]) == 4 && uint(n-1) < short && n%groupLen == 0
	if isOneCall && isa.SIMD() && d != nil && scale > 0 && scale < d.safeScale {
		widenSIMD(unsafe.Pointer(&dst[0]), &src[0], n, d.registers, d.shortOptions, &oneValue, &oneCode[0], 0, scale)
		return
	}
	WidenScaled(f, dst, src, OneScale(scale))
}

// WidenScaled is Widen for each value times its scale. See product.
func WidenScaled[D half.Float](f *Format, dst []D, src []byte, s Scales) {
	j := widening{format: f, decoder: f.decoder(true), scales: s, isScaled: true}
	j.limit = largest[element.KindOf[half.BF16, D]()]
	j.chooseRoute()
	widen(&j, dst, src)
}

var largest = [...]float32{
	element.Half: half.MaxHalf, element.BF16: half.MaxBF16, element.Float32: math.MaxFloat32, element.Float64: math.MaxFloat32,
}

// Scales says that element i is multiplied by values[codes[i×perGroup/groupLen]] × tensor.
type Scales struct {
	values   *[256]float32
	codes    []byte
	perGroup int // how many new scales each group brings: none, one or two
	tensor   float32
}

var oneValue, oneCode = [256]float32{1}, [1]byte{}

// OneScale multiplies every element alike.
func OneScale(scale float32) Scales { return Scales{&oneValue, oneCode[:], 0, scale} }

// BlockScales multiplies each block of 16 or 32 elements by the value of its
// code in f, times tensorScale.
func BlockScales(f *Format, codes []byte, blockLen int, tensorScale float32) Scales {
	return Scales{&f.decoder(true).values, codes, groupLen / blockLen, tensorScale}
}

// TableScales is BlockScales for scales whose codes stand for the given values.
// None may be infinite, and a NaN must be 7FC00000.
func TableScales(values *[256]float32, codes []byte, blockLen int) Scales {
	return Scales{values, codes, groupLen / blockLen, 1}
}

// codesFrom returns the codes from element i's on.
func (s *Scales) codesFrom(i int) []byte { return s.codes[uint(i)/(groupLen/2)*uint(s.perGroup)/2:] }

// A route is a way to widen. Each hands what it cannot do to the one before.
type route uint8

const (
	byLookUp   route = iota // portable Go, which does everything
	byShuffles              // a widenPlan, which does not saturate
	byHalf                  // a HalfPlan, which knows no Inf or NaN either
)

// A widening is one call's settings. Its methods take a part of the slices, and
// the index at which that part starts.
type widening struct {
	format   *Format
	decoder  *decoder
	scales   Scales
	isScaled bool
	limit    float32 // where scaled values saturate

	route    route
	options  option  // of the kernels, whatever they read and write
	packing  option  // how they read codes
	isDirect bool    // they read the packed codes, and not an unpacked copy
	factor   float32 // the tensor scale times the widenPlan's unit
}

func (j *widening) chooseRoute() {
	plan, tensor := j.decoder.plan, j.scales.tensor
	j.options, j.factor = plan.options, tensor*plan.unit
	if j.isScaled || plan.unit != 1 {
		j.options |= optionMultiply
	}
	j.packing, j.isDirect = j.format.packing()
	if j.packing == optionSixes && len(plan.patches) > 1 {
		j.packing, j.isDirect = 0, false // that reader has one patch
	}
	switch {
	case !isa.SIMD() || !isRegular(tensor) || plan.unit != 1 && j.factor/plan.unit != tensor:
		j.route = byLookUp
	case kernels().hasByHalf && j.decoder.viaHalf != nil && j.isDirect && j.scales.perGroup <= 1:
		j.route = byHalf
	default:
		j.route = byShuffles
	}
}

// widen goes by way of float32, unless the kernels can write D: BF16, if nothing is multiplied.
func widen[D half.Float](j *widening, dst []D, src []byte) {
	switch to := element.SpanOf[half.BF16](dst); {
	case to.Kind == element.Float32:
		j.run(to, src, 0, len(dst))
	case to.Kind == element.BF16 && j.route != byLookUp && j.options&optionMultiply == 0:
		j.route, j.options = byShuffles, j.options|optionBF16
		j.run(to, src, 0, len(dst))
	default:
		widenStaged(j, dst, src)
	}
}

func widenStaged[D half.Float](j *widening, dst []D, src []byte) {
	var floats [floatStageLen]float32
	for i, n := range isa.Pieces(len(dst), len(floats)) {
		j.run(element.SpanOf[half.BF16](floats[:]), src[j.format.Size(i):], i, n)
		half.Convert(dst[i:i+n], floats[:n])
	}
}

// run widens total elements: the whole groups, and then the tail.
func (j *widening) run(dst element.Span, src []byte, at, total int) {
	if j.route == byLookUp {
		j.lookUpPacked(element.Slice[float32](dst, total), src, at)
		return
	}
	f, whole, options := j.format, total&^(groupLen-1), j.packing
	if isa.Streams(dst.Start, total) {
		options |= optionStream
	}
	if j.isDirect {
		for i, n := range isa.Chunks(whole) {
			j.groups(dst.From(i), src[f.Size(i):], at+i, n, options)
		}
	} else if whole > 0 {
		j.unpackGroups(dst, src, at, whole, options)
	}
	switch last := total - groupLen; {
	case whole == total:
	case j.isDirect && f.startsByte(last) && j.scales.perGroup == 0:
		j.groups(dst.From(last), src[f.Size(last):], at+last, groupLen, j.packing)
	default:
		j.padGroup(dst.From(whole), src[f.Size(whole):], at+whole, total-whole)
	}
}

func (j *widening) unpackGroups(dst element.Span, src []byte, at, total int, options option) {
	codes := isa.FromLine(new(codeStage)[:])[:codeStageLen]
	for i, n := range isa.Pieces(total, len(codes)) {
		j.format.Unpack(codes[:n], src[j.format.Size(i):])
		j.groups(dst.From(i), codes, at+i, n, options)
	}
}

// padGroup makes a whole group of n elements, scale codes too.
func (j *widening) padGroup(dst element.Span, src []byte, at, n int) {
	var values [groupLen]float32
	var codes [groupLen]byte
	var scaleCodes [2]byte
	j.format.Unpack(codes[:n], src)
	copy(scaleCodes[:], j.scales.codesFrom(at))
	padded, stage := *j, element.Span{Kind: dst.Kind, Start: unsafe.Pointer(&values)}
	padded.route, padded.scales.codes = byShuffles, scaleCodes[:]
	padded.groups(stage, codes[:], 0, groupLen, 0)
	copy(element.Slice[byte](dst, n*dst.Kind.Size()), element.Slice[byte](stage, n*dst.Kind.Size()))
}

// groups takes at most a chunk of whole groups down the routes. src is one code
// a byte, unless the options say how it is packed.
func (j *widening) groups(dst element.Span, src []byte, at, n int, options option) {
	d, s := j.decoder, &j.scales
	if j.route == byHalf {
		safeScale := float32(1) // the one scale of plain values
		if j.isScaled {
			// The 2 leaves room for the rounding of this and of the multiplier.
			safeScale = min(j.limit/d.max, math.MaxFloat32/d.viaHalf.Unit) / (2 * max(s.tensor, -s.tensor))
		}
		done := widenByHalfAVX2(dst.Start, &src[0], n, d.viaHalf, options,
			s.values, &s.codesFrom(at)[0], s.perGroup, s.tensor, safeScale)
		if done == n {
			return
		}
		dst, src, at, n = dst.From(done), src[j.format.Size(done):], at+done, n-done
	}
	widest := widenSIMD(dst.Start, &src[0], n, d.registers, j.options|options,
		s.values, &s.codesFrom(at)[0], s.perGroup, j.factor)
	switch {
	case !j.isScaled || widest/d.plan.unit*d.max <= j.limit:
	case options&(optionNibbles|optionSixes) != 0:
		j.lookUpPacked(element.Slice[float32](dst, n), src, at)
	default:
		j.lookUp(element.Slice[float32](dst, n), src[:n], at)
	}
}
