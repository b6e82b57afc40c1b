package codec

import (
	"unsafe"

	"github.com/half/half"
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/odd"
	"github.com/half/half/internal/softfloat"
)

// Narrow rounds src into packed codes. It returns the index of the first
// element outside the domain, or -1.
func Narrow[S half.Float](f *Format, dst []byte, src []S, r half.Rounding) int {
	return narrow(&narrowing{format: f, rounder: f.Rounder(softfloat.Mode(r.Mode), r.Saturate)}, dst, src)
}

// NarrowScaled is Narrow for float32(x) / scale, to nearest even and
// saturating. An infinite x counts as outside the domain.
func NarrowScaled[S half.Float](f *Format, dst []byte, src []S, scale float32) int {
	rounder := f.Rounder(softfloat.ToNearestEven, true)
	return narrow(&narrowing{format: f, rounder: rounder, scaling: optionDivide, divisor: scale}, dst, src)
}

// BlocksLen is how many elements to give NarrowBlocks at a time, so that they
// are still in the L1 cache from finding their factors.
const BlocksLen = 2048

// NarrowBlocks rounds src[i] × factors[i>>blockShift] to nearest even,
// saturating. A block is 16 or 32 elements, and src at most a chunk. If a block
// has a NaN, isAnyBlank must be set and its factor be 0: it gets codes of zero.
func NarrowBlocks(f *Format, dst []byte, src, factors []float32, blockShift int, isAnyBlank bool) {
	options := optionMultiply
	if isAnyBlank {
		options |= optionBlank
	}
	// This is called for every few thousand elements, so the usual case goes straight to the kernel.
	plan := f.narrowPlans[softfloat.ToNearestEven][0].Load()
	if packing, isDirect := f.packing(); isDirect && plan != nil && isa.Whole(len(src), groupLen) == len(src) {
		options |= plan.options&^optionLacksNaN | packing
		narrowSIMD(&dst[0], unsafe.Pointer(&src[0]), len(src), plan.registers, options, &factors[0], blockShift)
		return
	}
	rounder := f.Rounder(softfloat.ToNearestEven, true)
	j := narrowing{format: f, rounder: rounder, scaling: options, factors: factors, blockShift: blockShift}
	j.first = 0 // nothing is reported, so nothing is looked for
	narrowFloats(&j, dst, src, 0)
}

// A narrowing is one call's settings and progress. The functions below take a
// part of its slices, and the index at which that part starts.
type narrowing struct {
	format     *Format
	rounder    *softfloat.Rounder
	scaling    option
	divisor    float32
	factors    []float32
	blockShift int
	first      int // the first index outside the domain, or -1
}

// policy is 0 if overflow saturates, and 1 if not.
func (j *narrowing) policy() uint32 { return j.rounder.Inf - j.format.MaxCode }

// report takes the first index outside the domain in a part, or -1.
func (j *narrowing) report(at, first int) {
	if j.first < 0 && first >= 0 {
		j.first = at + first
	}
}

func narrow[S half.Float](j *narrowing, dst []byte, src []S) int {
	j.first = -1
	if doubles, isFloat64 := any(src).([]float64); isFloat64 {
		narrowDoubles(j, dst, doubles)
	} else {
		narrowFloats(j, dst, src, 0)
	}
	return j.first
}

func narrowDoubles(j *narrowing, dst []byte, src []float64) {
	var floats [floatStageLen]float32
	f := j.format
	for i, n := range isa.Pieces(len(src), len(floats)) {
		switch {
		case j.scaling != 0:
			half.Convert(floats[:n], src[i:i+n])
		case f.MinExp-f.MantissaBits >= -149+2:
			odd.Narrow(floats[:n], src[i:i+n])
		default: // below this format a float32 lacks the two bits that rounding to odd needs
			var codes [len(floats)]byte
			j.report(i, softfloat.RoundSlice(j.rounder, codes[:n], src[i:i+n]))
			f.Pack(dst[f.Size(i):], codes[:n])
			continue
		}
		narrowFloats(j, dst[f.Size(i):], floats[:n], i)
	}
}

// isRegular reports whether x is finite and not zero.
func isRegular(x float32) bool { return x != 0 && element.IsFinite(x) }

// narrowFloats takes any type but float64.
func narrowFloats[S half.Float](j *narrowing, dst []byte, src []S, at int) {
	// Other divisors make new NaNs, whose sign varies by CPU.
	if !isa.SIMD() || j.scaling == optionDivide && !isRegular(j.divisor) {
		narrowPortable(j, dst, src, at)
		return
	}
	f, whole := j.format, isa.Whole(len(src), groupLen)
	packing, isDirect := f.packing()
	if isDirect {
		options := packing
		if isa.Streams(unsafe.Pointer(unsafe.SliceData(dst)), len(src)) {
			options |= optionStream
		}
		for i, n := range isa.Chunks(whole) {
			narrowGroups(j, dst[f.Size(i):], src[i:i+n], at+i, options)
		}
	} else if whole > 0 {
		codes := isa.FromLine(new(codeStage)[:])[:codeStageLen]
		for i, n := range isa.Pieces(whole, len(codes)) {
			narrowGroups(j, codes, src[i:i+n], at+i, 0)
			f.Pack(dst[f.Size(i):], codes[:n])
		}
	}
	switch last := len(src) - groupLen; {
	case whole == len(src):
	case isDirect && f.startsByte(last) && j.scaling&optionMultiply == 0:
		narrowGroups(j, dst[f.Size(last):], src[last:], at+last, packing)
	default:
		var padded [groupLen]S
		var codes [groupLen]byte
		n := copy(padded[:], src[whole:])
		narrowGroups(j, codes[:], padded[:], at+whole, 0)
		f.Pack(dst[f.Size(whole):], codes[:n])
	}
}

// narrowGroups runs the kernel, on at most a chunk of whole groups.
func narrowGroups[S half.Float](j *narrowing, dst []byte, src []S, at int, options option) {
	if unsafe.Sizeof(src[0]) == 2 {
		if _, isHalf := any(src).([]half.Half); isHalf {
			options |= optionHalf
		} else {
			options |= optionBF16
		}
	}
	plan := cached(&j.format.narrowPlans[j.rounder.Mode][j.policy()], func() *narrowPlan { return newNarrowPlan(j.rounder) })
	factors := &j.divisor
	if j.scaling&optionMultiply != 0 {
		factors = &j.factors[at>>j.blockShift]
	}
	all := plan.options | j.scaling | options
	clean := narrowSIMD(&dst[0], unsafe.Pointer(&src[0]), len(src), plan.registers, all, factors, j.blockShift)

	// The kernel names only a group, and cannot tell an infinite x from a
	// quotient that overflowed.
	for i := clean; j.first < 0 && i < len(src); i += groupLen / 2 {
		var discarded [groupLen / 2]byte
		narrowPortable(j, discarded[:], src[i:i+groupLen/2], at+i)
	}
}
