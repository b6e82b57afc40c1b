package math16

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/internal/testkit/kerneltest"
)

func TestTableHasEveryCodeOnce(t *testing.T) {
	var seen []half.BF16
	table := Tabulate(func(x half.BF16) int {
		seen = append(seen, x)
		return 3 * int(x.Bits())
	})
	require.Equal(t, everyValue[half.BF16](), seen)
	got := make([]int, len(seen))
	slices.Reverse(seen)
	table.Map(got, seen)
	for i, x := range seen {
		if want := 3 * int(x.Bits()); got[i] != want || table.At(x) != want {
			t.Fatalf("%04x gives %d and %d", x.Bits(), got[i], table.At(x))
		}
	}
}

func TestMapInPlaceAtEveryLength(t *testing.T) {
	table, arena := Tabulate(half.Half.Neg), kerneltest.NewArena(t, 128)
	for n := range 40 {
		src := fixture.Normal[half.Half](n, 1)
		values := kerneltest.Place(arena, kerneltest.Ends[n%2], src)
		table.Map(values, values)
		for i, x := range src {
			require.Equal(t, x.Neg(), values[i])
		}
		require.True(t, arena.Intact())
	}
	values := make([]half.Half, 9)
	assert.PanicsWithError(t, "math16: lengths differ: 9 and 8", func() { table.Map(values, values[:8]) })
	assert.Zero(t, values[0].Bits())
	assert.Zero(t, testing.AllocsPerRun(3, func() {
		var onStack [20]half.Half
		table.Map(onStack[:], onStack[:])
	}))
}
