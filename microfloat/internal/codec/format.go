// Package codec converts slices to, from and between formats of up to 8 bits.
//
// No kernel knows a format. Each runs a plan: constants and small tables that
// are derived from the scalar core on first use. Callers check lengths.
package codec

import (
	"sync/atomic"
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

// Format is a softfloat.Format and the plans derived from it so far.
type Format struct {
	*softfloat.Format
	serial uint64 // larger in a younger Format
	width  int

	// Whether the kernels read and write packed codes themselves, and with which stage.
	isDirect bool
	packing  stage

	// Stored in place, the plans would make a *Format escape, and with it every
	// buffer that shares a struct with one.
	*plans
}

type plans struct {
	narrowPlans [modes][2]atomic.Pointer[narrowPlan] // by mode and policy
	binades     [modes][2]atomic.Pointer[binades]
	decoders    [2]atomic.Pointer[decoder]              // for plain and for scaled values
	recoders    atomic.Pointer[map[recoderKey]*recoder] // copied on write
}

const modes = softfloat.ToPositiveInf + 1

var serials atomic.Uint64

// New returns the Format for a valid layout. It derives no plan.
func New(l softfloat.Layout) *Format {
	f := &Format{Format: softfloat.New(l), serial: serials.Add(1), width: l.Width(), plans: new(plans)}
	switch {
	case f.width == 4:
		f.packing = stageNibbles
	case f.width == 6 && kernelsPackSixes:
		f.packing = stageSixes
	}
	f.isDirect = f.width == 8 || f.packing != 0
	return f
}

// Width returns the number of bits in a code.
func (f *Format) Width() int { return f.width }

// isGroupAt reports whether the kernels can take a group that starts at element i.
// A tail is cheapest as a last group that overlaps the one before.
func (f *Format) isGroupAt(i int) bool { return f.isDirect && i >= 0 && i&7*f.width&7 == 0 }

// Size returns the bytes that n packed codes take.
func (f *Format) Size(n int) int { return packedSize(n, f.Width()) }

// cached returns what is in slot, building it if need be. Goroutines that race
// build equal plans, so it does not matter whose is kept.
func cached[P narrowPlan | binades | decoder](slot *atomic.Pointer[P], build func() *P) *P {
	plan := slot.Load()
	if plan == nil {
		plan = build()
		slot.Store(plan)
	}
	return plan
}

const (
	// groupLen is the number of elements that the kernels take at a step.
	groupLen = 32

	// The lengths of stack buffers: long enough to hide the calls, and short
	// enough to clear in 20 ns.
	floatStageLen = 512
	codeStageLen  = 2048
)

// A codeStage is room for codeStageLen codes on the stack, which Go aligns to
// only 8 bytes. Every other vector would straddle two cache lines.
type codeStage [codeStageLen + len(vector{})]byte

func (s *codeStage) aligned() []byte {
	return s[-uintptr(unsafe.Pointer(s))%uintptr(len(vector{})):][:codeStageLen]
}

// A stage is an optional step of a kernel. The kernels branch on these flags
// inside their loops, which costs next to nothing since they never change.
type stage uint32

const (
	stageNibbles        stage = 1 << iota // codes are two a byte, not one
	stageSixes                            // codes are four in three bytes
	stageBF16                             // the floats are BF16s
	stageHalf                             // the floats are Halfs
	stageMultiply                         // by a factor for each block
	stageDivide                           // by one scale
	stageWide                             // the format reaches an end of float32's range
	stageTiesAway                         // rounding is to nearest, ties away
	stageDirected                         // rounding is not to nearest
	stageNoNegativeZero                   // a code of zero takes no sign
	stageUnsigned                         // values below zero are outside the domain
	stageOneTable                         // there are at most 16 codes
	stageStream                           // dst is aligned to 32 bytes, and bypasses the cache
)

// A vector is the contents of an AVX2 register. NEON reads the first half.
type vector [32]byte

// splat returns a vector of little-endian lanes that all hold x.
func splat[T uint8 | uint16 | uint32](x T) (v vector) {
	size := int(unsafe.Sizeof(x))
	for i := range v {
		v[i] = byte(uint32(x) >> (i % size * 8))
	}
	return v
}

// set writes entry i of a 16-entry shuffle table, which AVX2 wants in both halves.
func (v *vector) set(i int, b byte) { v[i], v[i+16] = b, b }
