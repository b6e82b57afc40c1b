//go:build !purego

package isa

import "golang.org/x/sys/cpu"

// Available returns the levels that this build and CPU have, best first.
func Available() []Level {
	if cpu.ARM64.HasASIMD {
		return []Level{NEON, Generic}
	}
	return []Level{Generic}
}
