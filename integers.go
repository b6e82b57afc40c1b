package half

import (
	"github.com/half/half/internal/element"
	"github.com/half/half/internal/integers"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
)

// Integer is a type of pixel or sample.
type Integer interface {
	int8 | uint8 | int16 | uint16
}

// A stageRoom holds a stage that starts a cache line. Stores across two lines would halve the speed.
type stageRoom [stageLen + isa.LineSize/4]float32

// FromInts multiplies each element of src by scale, in float32, and then acts as
// [Convert]. So 1.0/255 takes pixels to [0, 1], and 1.0/32768 samples to [-1, 1).
//
// It panics if the lengths differ. The slices must not overlap.
func FromInts[D Float, S Integer](dst []D, src []S, scale float32) {
	mistake.CheckLengths("half", len(dst), len(src))
	to := spanOf(dst)
	if to.Kind == element.Float32 {
		for i, n := range isa.Chunks(len(src)) {
			integers.Widen(element.Slice[float32](to.From(i), n), src[i:i+n], scale)
		}
		return
	}
	var room stageRoom
	stage := isa.FromLine(room[:])[:stageLen]
	for i, n := range isa.Pieces(len(src), stageLen) {
		integers.Widen(stage[:n], src[i:i+n], scale)
		convertNearest(to.From(i), spanOf(stage), n)
	}
}

// ToInts multiplies each element of src by scale, in float32, rounds to nearest
// even, and clamps to D's range. A NaN gives 0.
//
// It panics if the lengths differ. The slices must not overlap.
func ToInts[D Integer, S Float](dst []D, src []S, scale float32) {
	mistake.CheckLengths("half", len(dst), len(src))
	from := spanOf(src)
	if from.Kind == element.Float32 {
		for i, n := range isa.Chunks(len(src)) {
			integers.Narrow(dst[i:i+n], element.Slice[float32](from.From(i), n), scale)
		}
		return
	}
	var room stageRoom
	stage := isa.FromLine(room[:])[:stageLen]
	for i, n := range isa.Pieces(len(src), stageLen) {
		convertNearest(spanOf(stage), from.From(i), n)
		integers.Narrow(dst[i:i+n], stage[:n], scale)
	}
}

// FromInt rounds i to T, once. Going through a float would round a large one twice.
func FromInt[T Any16](i int64, r Rounding) T {
	// A float64 holds 53 of the 64 bits. Beyond that, the last one kept stands for those dropped.
	const exactBelow, dropped = 1 << 53, 1<<(64-53) - 1
	isLong := i >= exactBelow || i <= -exactBelow
	if isLong && i&dropped != 0 {
		i = i&^dropped | (dropped + 1)
	}
	return From[T](float64(i), r)
}
