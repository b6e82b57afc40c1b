package odd

import (
	"math"
	"math/big"
	"testing"

	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

func TestNarrow(t *testing.T) {
	src := oracle.Around64(oracle.BF16.Edges(257))
	want := make([]float32, len(src))
	for i, x := range src {
		bits := oracle.Float32.Round(x, oracle.Rounding{Mode: big.ToZero})
		if x == x && oracle.Float32.Value(bits) != x {
			bits |= 1
		}
		want[i] = math.Float32frombits(bits)
	}
	in, out := kerneltest.NewArena(t, 8*len(src)), kerneltest.NewArena(t, 4*len(src))
	kerneltest.EachPath(t, func(t *testing.T) {
		for skipped := range 9 {
			got := kerneltest.Blank[float32](out, -1, len(src)-skipped)
			Narrow(got, kerneltest.Place(in, -1, src[skipped:]))
			kerneltest.RequireSame(t, want[skipped:], got)
		}
	})
}
