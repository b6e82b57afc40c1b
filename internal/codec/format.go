// Package codec converts slices to, from and between formats of up to 8 bits.
//
// No kernel knows a format. Each runs a plan: constants and small tables that
// are derived from the scalar core on first use. Callers check lengths.
package codec

import (
	"sync/atomic"

	"github.com/half/half/internal/softfloat"
)

// Format is a softfloat.Format and the plans derived from it so far.
type Format struct {
	*softfloat.Format
	serial uint64 // larger in a younger Format
	width  int

	// Stored in place, the plans would make a *Format escape, and with it every
	// buffer that shares a struct with one.
	*plans
}

type plans struct {
	narrowPlans  [modes][2]atomic.Pointer[narrowPlan] // by mode and policy
	binades      [modes][2]atomic.Pointer[binades]
	decoders     [2]atomic.Pointer[decoder]              // for plain and for scaled values
	weightTables [3]atomic.Pointer[WeightTables]         // without blocks, and for those of 16 and 32
	recoders     atomic.Pointer[map[recoderKey]*recoder] // copied on write
}

const modes = softfloat.ToPositiveInf + 1

var serials atomic.Uint64

// New returns the Format for a valid layout. It derives no plan.
func New(l softfloat.Layout) *Format {
	return &Format{Format: softfloat.New(l), serial: serials.Add(1), width: l.Width(), plans: new(plans)}
}

// A Handle is what a microfloat.Format is made of. Converting a pointer to one
// gives the other packages of this module the same plans.
type Handle struct {
	format *Format
	name   string
	self   *Handle
}

// NewHandle returns a Handle on a new Format.
func NewHandle(l softfloat.Layout, name string) *Handle {
	h := &Handle{format: New(l), name: name}
	h.self = h
	return h
}

// Format is nil in a zero Handle.
func (h *Handle) Format() *Format { return h.format }

// Name returns what NewHandle was given.
func (h *Handle) Name() string { return h.name }

// Self returns h, in a way that can be stored without making everything that
// shares a struct with h escape to the heap.
func (h *Handle) Self() *Handle { return h.self }

// Width returns the number of bits in a code.
func (f *Format) Width() int { return f.width }

// packing returns the option with which the kernels read and write packed codes
// themselves, if they can.
func (f *Format) packing() (o option, isDirect bool) {
	switch {
	case f.width == 4:
		return optionNibbles, true
	case f.width == 6 && kernels().packsSixes:
		return optionSixes, true
	}
	return 0, f.width == 8
}

// startsByte reports whether there is an element i, and whether it starts a
// byte. A tail is cheapest as a last group that overlaps the one before.
func (f *Format) startsByte(i int) bool { return i >= 0 && i&7*f.width&7 == 0 }

// Size returns the bytes that n packed codes take.
func (f *Format) Size(n int) int { return packedSize(n, f.Width()) }

// cached returns what is in slot, building it if need be. Goroutines that race
// build equal plans, so it does not matter whose is kept.
func cached[P narrowPlan | binades | decoder | WeightTables](slot *atomic.Pointer[P], build func() *P) *P {
	plan := slot.Load()
	if plan == nil {
		plan = build()
		slot.Store(plan)
	}
	return plan
}
