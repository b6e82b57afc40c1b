//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// Available returns the levels that this build and CPU have, best first.
func Available() []Level {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasF16C || !x.HasFMA:
		return []Level{Generic}
	case x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasAVX512VBMI && x.HasAVX512VNNI && x.HasAVX512BF16 &&
		x.HasAVX512VBMI2 && x.HasBMI2:
		return []Level{AVX512, AVX2, Generic}
	}
	return []Level{AVX2, Generic}
}
