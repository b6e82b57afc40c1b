package codec

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/softfloat"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
)

func builtIns() map[string]*Format {
	formats := map[string]*Format{}
	for _, o := range oracle.Microfloats {
		formats[o.Name] = New(softfloat.Layout{
			ExponentBits: o.ExponentBits, MantissaBits: o.MantissaBits, Bias: o.Bias,
			Specials: softfloat.Specials(o.Specials), Unsigned: o.Unsigned, NoZero: o.NoZero,
		})
	}
	return formats
}

func TestEveryPlanReproducesItsTable(t *testing.T) {
	formats := builtIns()
	kerneltest.EachPath(t, func(t *testing.T) {
		fitted := 0
		for fromName, from := range formats {
			codes, got := make([]byte, 256+13), make([]byte, 256+13)
			for i := range codes {
				codes[i] = byte(i % (1 << from.Width()))
			}
			for toName, to := range formats {
				for _, r := range oracle.Roundings() {
					c := recoderFor(to, from, to.Rounder(softfloat.Mode(r.Mode), r.Saturate))
					for _, m := range []*byteMap{c.codes, c.outside} {
						for _, byPieces := range []bool{false, true} {
							if m == nil || byPieces && !m.hasPieces() {
								continue
							}
							if m.apply(got, codes, byPieces); byPieces {
								fitted++
							}
							if i := slices.IndexFunc(codes, func(code byte) bool { return got[code] != m.table[code] }); i >= 0 {
								t.Fatalf("%s to %s %v, pieces %t: code %#x gives %#x, want %#x",
									fromName, toName, r, byPieces, i, got[i], m.table[i])
							}
						}
					}
				}
			}
		}
		require.Greater(t, fitted, 500)
	})
}

func TestPieceCountsOfExactWidenings(t *testing.T) {
	formats := builtIns()
	got := map[string]int{}
	for fromName, from := range formats {
		for toName, to := range formats {
			c := recoderFor(to, from, to.Rounder(softfloat.ToNearestEven, false))
			exact := from != to
			for code := range uint32(1) << from.Width() {
				x, y := from.Value(code), to.Value(uint32(c.codes.table[code]))
				exact = exact && (x == y && math.Signbit(x) == math.Signbit(y) || x != x && y != y)
			}
			if exact {
				got[fromName+" to "+toName] = len(c.codes.pieces)
			}
		}
	}
	require.Equal(t, map[string]int{
		"E2M1FN to E2M5FN": 1, "E2M3FN to E2M5FN": 1,
		"E2M1FN to E2M3FN": 1, "E2M1FN to E3M2FN": 2, "E2M1FN to E3M4": 2,
		"E2M1FN to E4M3FN": 3, "E2M1FN to E4M3IEEE": 3, "E2M1FN to E5M2": 3,
		"E2M3FN to E3M4": 3, "E2M3FN to E4M3FN": 4, "E2M3FN to E4M3IEEE": 4,
		"E3M2FN to E4M3FN": 4, "E3M2FN to E4M3IEEE": 4, "E3M2FN to E5M2": 4,
	}, got)
}

func TestBuiltInsKeepNoPlanForAYoungerFormat(t *testing.T) {
	old, young := builtIns()["E4M3FN"], builtIns()["E5M2"]
	there := recoderFor(old, young, old.Rounder(softfloat.ToZero, true))
	back := recoderFor(young, old, young.Rounder(softfloat.ToZero, true))
	require.NotSame(t, there, back)
	require.Same(t, there, recoderFor(old, young, old.Rounder(softfloat.ToZero, true)))
	require.Nil(t, old.recoders.Load())
}

// BenchmarkByteMap measures the cut-offs between pieces and the table.
func BenchmarkByteMap(b *testing.B) {
	run := func(name string, size, steps int, byPieces bool) {
		table, codes := make([]byte, 2*size), make([]byte, 8192)
		for i := range table {
			table[i] = byte(i%size + i%size*steps/size*3)
		}
		m := newByteMap(table)
		b.Run(isa.Current().String()+"/"+name, func(b *testing.B) {
			b.SetBytes(int64(len(codes)))
			for b.Loop() {
				m.apply(codes, codes, byPieces)
			}
		})
	}
	for rows := 1; rows <= 8; rows *= 2 {
		run(fmt.Sprint("rows=", rows), 16*rows, 1, false)
	}
	for count := 1; count <= mostPieces; count++ {
		run(fmt.Sprint("pieces=", count), 128, count, true)
	}
}
