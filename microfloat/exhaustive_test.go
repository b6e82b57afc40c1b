package microfloat_test

import (
	"errors"
	"fmt"
	"math"
	"testing"

	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/sweep"
	mf "github.com/half/half/microfloat"
)

func TestExhaustiveNarrow(t *testing.T) {
	o := sweep.Requested(t)
	if !o.All {
		t.Skip("needs ALL=1")
	}
	for _, s := range builtIns(t) {
		for _, r := range oracle.Roundings() {
			e := sweep.Encoding[uint8]{Format: s.oracle, Rounding: r}
			e.Slice = func(dst []uint8, src []float32) error {
				var packed [sweep.BlockLen]byte
				v := mf.Vector{Format: s.Format, Len: len(src), Data: packed[:len(src)*s.Width()/8]}
				err := mf.Narrow(v, src, fixture.Rounding(r))
				mf.Unpack(dst, v)
				return s.checkDomain(src, err)
			}
			e.Check(t, o, "../testdata/sweep-crc32.tsv")
		}
	}
}

// checkDomain judges the error for a block of consecutive bit patterns. Zero and
// Inf come only first in a block, so the first two elements speak for all.
func (s subject) checkDomain(src []float32, err error) error {
	want, got := -1, -1
	for i := 1; i >= 0; i-- {
		if !s.oracle.InDomain(oracle.Float32Value(math.Float32bits(src[i]))) {
			want = i
		}
	}
	if domain, is := errors.AsType[*mf.DomainError](err); is {
		got = domain.Index
	}
	if got != want {
		return fmt.Errorf("first index outside the domain is %d, want %d", got, want)
	}
	return nil
}
