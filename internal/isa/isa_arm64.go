//go:build !purego

package isa

import "golang.org/x/sys/cpu"

func detect() Features {
	switch c := &cpu.ARM64; {
	case !c.HasASIMD:
		return None
	case !c.HasASIMDHP:
		return NEON
	case !c.HasASIMDFHM:
		return NeoverseN1
	}
	return NeoverseV1
}
