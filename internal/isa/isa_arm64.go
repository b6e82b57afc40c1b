//go:build !purego

package isa

import "golang.org/x/sys/cpu"

const vectorName = "neon"

// Available reports whether this build and CPU have vector kernels.
func Available() bool { return cpu.ARM64.HasASIMD }
