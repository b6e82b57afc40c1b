//go:build !purego

package isa

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/cpu"
)

// GODEBUG works by clearing these flags.
func TestEachFlagTakesAwayOnlyItsFeature(t *testing.T) {
	x := &cpu.X86
	actual := *x
	defer func() { *x = actual }()
	without := map[*bool]Features{
		&x.HasAVX: None, &x.HasAVX2: None, &x.HasF16C: None, &x.HasFMA: None,
		&x.HasAVX512F: Haswell, &x.HasAVX512BW: Haswell, &x.HasAVX512DQ: Haswell, &x.HasAVX512VL: Haswell, &x.HasBMI2: Haswell,
		&x.HasAVX512VBMI: CooperLake, &x.HasAVX512VBMI2: CooperLake,
		&x.HasAVX512BF16: IceLake,
		&x.HasAVX512VNNI: Zen4,
	}
	for off, want := range without {
		for flag := range without {
			*flag = flag != off
		}
		assert.Equal(t, want, detect())
	}
	for flag := range without {
		*flag = true
	}
	assert.Equal(t, []Features{Zen4, IceLake, CooperLake, Skylake, Haswell, None}, Available())
}
