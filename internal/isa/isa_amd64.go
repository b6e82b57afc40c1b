//go:build !purego

package isa

import "golang.org/x/sys/cpu"

const vectorName = "avx2"

// Available reports whether this build and CPU have vector kernels.
func Available() bool { return cpu.X86.HasAVX2 && cpu.X86.HasF16C && cpu.X86.HasFMA }
