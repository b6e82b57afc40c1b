//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// detect asks x/sys/cpu for every flag, so that GODEBUG can turn any of them off.
func detect() Features {
	x := &cpu.X86
	if !x.HasAVX || !x.HasAVX2 || !x.HasF16C || !x.HasFMA {
		return None
	}
	if !hasBaseAVX512() {
		return AVX2
	}
	found := AVX2 | AVX512
	if x.HasAVX512VBMI && x.HasAVX512VBMI2 {
		found |= VBMI
	}
	if x.HasAVX512BF16 {
		found |= BF16
	}
	return found
}

func hasBaseAVX512() bool {
	x := &cpu.X86
	return x.HasAVX512F && x.HasAVX512BW && x.HasAVX512DQ && x.HasAVX512VL && x.HasBMI2
}
