//go:build !purego

package linalg

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

func TestArithmeticOnHalfsHasTheBitsOfTheBaseSet(t *testing.T) {
	if !isa.Has(isa.FHM) {
		t.Skip("needs FMLAL")
	}
	x, y := fixture.Normal[f16](100, 1), fixture.Normal[f16](100, 2)
	sums := func(set isa.Features) (all []float32) {
		defer isa.Use(set)()
		for n := range len(x) {
			all = append(all, Dot(x[:n], y[:n]), Cosine(x[:n], y[:n]))
		}
		return all
	}
	kerneltest.RequireSame(t, sums(isa.NEON), sums(isa.NeoverseV1))
	require.Equal(t, "dotFHM", kerneltest.FirstReader(t, len(x), func(src []f16) { Dot(src, y) }))
	require.Equal(t, "applyHalfFP16", kerneltest.FirstReader(t, len(x), func(src []f16) { AddTo(x, src, y) }))
}
