package microfloat_test

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	mf "github.com/half/half/microfloat"
)

// A subject is a format and the oracle's separate description of it.
type subject struct {
	*mf.Format
	oracle *oracle.Format
}

func builtIns(t *testing.T) []subject {
	t.Helper()
	formats := mf.Formats()
	require.Len(t, formats, len(oracle.Microfloats))
	subjects := make([]subject, len(formats))
	for i, f := range formats {
		subjects[i] = subject{f, oracle.Microfloats[i]}
		require.Equal(t, oracle.Microfloats[i].Name, f.String())
	}
	return subjects
}

func describe(s mf.Spec) *oracle.Format {
	return &oracle.Format{
		ExponentBits: s.ExponentBits, MantissaBits: s.MantissaBits, Bias: 1<<(s.ExponentBits-1) - 1 + s.BiasOffset,
		Specials: oracle.Specials(s.Specials), Unsigned: s.Unsigned, NoZero: s.NoZero,
	}
}

func define(t *testing.T, s mf.Spec) subject {
	t.Helper()
	f, err := mf.New(s)
	require.NoError(t, err)
	return subject{f, describe(s)}
}

// everyWidth returns the built-ins and a user's format of each other width.
func everyWidth(t *testing.T) []subject {
	t.Helper()
	return append(builtIns(t),
		define(t, mf.Spec{ExponentBits: 1, Specials: mf.FiniteOnly, Unsigned: true}),
		define(t, mf.Spec{ExponentBits: 1, Specials: mf.NaNNegativeZero}),
		define(t, mf.Spec{ExponentBits: 2, Specials: mf.NaNAllOnes}),
		define(t, mf.Spec{ExponentBits: 2, MantissaBits: 2}),
		define(t, mf.Spec{ExponentBits: 3, MantissaBits: 3, Specials: mf.FiniteOnly, BiasOffset: 140}),
	)
}

// codesOf reads a Vector bit by bit.
func codesOf(v mf.Vector) []uint8 {
	codes, width := make([]uint8, v.Len), v.Format.Width()
	for bit := range v.Len * width {
		codes[bit/width] |= v.Data[bit/8] >> (bit % 8) & 1 << (bit % width)
	}
	return codes
}

// vectorOf is the reverse of codesOf.
func vectorOf(f *mf.Format, codes []uint8) mf.Vector {
	v, width := f.Make(len(codes)), f.Width()
	for bit := range v.Len * width {
		v.Data[bit/8] |= codes[bit/width] >> (bit % width) & 1 << (bit % 8)
	}
	return v
}

// everyCode returns each code at least once, and enough of them to reach every kernel.
func everyCode(f *mf.Format) []uint8 {
	codes := make([]uint8, 512+3)
	for i := range codes {
		codes[i] = uint8(i % (1 << f.Width()))
	}
	return codes
}

func randomCodes(f *mf.Format, n int) []uint8 {
	rng, codes := rand.New(rand.NewPCG(uint64(n), 1)), make([]uint8, n)
	for i := range codes {
		codes[i] = uint8(rng.IntN(1 << f.Width()))
	}
	return codes
}

// An outcome is what rounding a slice should give.
type outcome struct {
	codes []uint8
	first int // the first index outside the domain, or -1
	value float64
}

func (s subject) expect(values []float64, r oracle.Rounding) outcome {
	o := outcome{codes: make([]uint8, len(values)), first: -1}
	for i, x := range values {
		o.codes[i] = uint8(s.oracle.Round(x, r))
		if o.first < 0 && !s.oracle.InDomain(x) {
			o.first, o.value = i, x
		}
	}
	return o
}

// check describes the call by what, which is printed only on failure.
func (o outcome) check(t *testing.T, got mf.Vector, err error, what ...any) {
	t.Helper()
	codes := codesOf(got)
	if i := kerneltest.Mismatch(codes, o.codes); i >= 0 {
		t.Fatalf("%+v %v: element %d of %d is %#x, want %#x", got.Format.Spec(), what, i, got.Len, codes[i], o.codes[i])
	}
	if o.first < 0 {
		require.NoError(t, err, "%v %v", got.Format, what)
		return
	}
	var domain *mf.DomainError
	require.ErrorAs(t, err, &domain, "%v %v", got.Format, what)
	require.Equal(t, o.first, domain.Index, "%v %v", got.Format, what)
	require.Same(t, got.Format, domain.Format)
	require.True(t, domain.Value == o.value || math.IsNaN(domain.Value) &&
		math.IsNaN(o.value), "%v is not %v", domain.Value, o.value)
}
