//go:build !purego

package isa

import "golang.org/x/sys/cpu"

func detect() Features {
	if cpu.ARM64.HasASIMD {
		return NEON
	}
	return None
}
