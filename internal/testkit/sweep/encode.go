package sweep

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"sort"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/testkit/kerneltest"
	"github.com/half/half/internal/testkit/oracle"
	"github.com/half/half/internal/testkit/testfile"
)

// An Encoder rounds a block of float32s to codes. It returns an error if
// anything beside the codes is wrong.
type Encoder[C uint8 | uint16] func(dst []C, src []float32) error

// Encoding is one way of rounding float32s, and the code that claims to do it.
type Encoding[C uint8 | uint16] struct {
	Format   *oracle.Format
	Rounding oracle.Rounding
	Slice    Encoder[C] // has a vector and a portable path
	Scalar   Encoder[C] // may be nil
}

// Check compares the encoders with the oracle on every float32. A complete
// sweep also compares the results' CRC-32 with the table in crcFile.
func (e Encoding[C]) Check(t *testing.T, o Options, crcFile string) {
	t.Helper()
	name := fmt.Sprintf("%s %v saturate=%t", e.Format.Name, e.Rounding.Mode, e.Rounding.Saturate)
	runs := e.Format.Runs(e.Rounding)
	for features := range kerneltest.Paths() {
		o.Run(t, name+" "+features.String(), func() Checker { return checker(runs, e.Slice) })
		if !o.All {
			break
		}
	}
	if e.Scalar != nil {
		o.Run(t, name+" scalar", func() Checker { return checker(runs, e.Scalar) })
	}
	if o.Stride == 1 {
		// Every result has just been found equal to the runs, so theirs is the results' CRC.
		crc := fmt.Sprintf("%08x", checksum[C](runs))
		row := []string{e.Format.Name, e.Rounding.Mode.String(), fmt.Sprint(e.Rounding.Saturate), crc}
		require.True(t, slices.ContainsFunc(testfile.Rows(t, crcFile), func(r []string) bool { return slices.Equal(r, row) }),
			"%s has no row %v", crcFile, row)
	}
}

func checker[C uint8 | uint16](runs []oracle.Run, encode Encoder[C]) Checker {
	src, got, want := make([]float32, BlockLen), make([]C, BlockLen), make([]C, BlockLen)
	return func(first uint32) error {
		count(src, first)
		expand(want, runs, first)
		if err := encode(got, src); err != nil {
			return fmt.Errorf("from float32 %08x: %w", first, err)
		}
		if i := kerneltest.Mismatch(got, want); i >= 0 {
			return fmt.Errorf("float32 %08x (%g) gives %#x, want %#x", math.Float32bits(src[i]), src[i], got[i], want[i])
		}
		return nil
	}
}

// count fills dst with consecutive bit patterns, two at a store.
func count(dst []float32, first uint32) {
	dst[0], dst[1] = math.Float32frombits(first), math.Float32frombits(first+1)
	const two = 2<<32 | 2
	pairs := (*[BlockLen / 2]uint64)(unsafe.Pointer(&dst[0]))
	for i, pair := 0, pairs[0]; i < len(pairs)-3; i, pair = i+4, pair+4*two {
		pairs[i], pairs[i+1], pairs[i+2], pairs[i+3] = pair, pair+two, pair+2*two, pair+3*two
	}
}

// expand writes the codes of the inputs from first on.
func expand[C uint8 | uint16](dst []C, runs []oracle.Run, first uint32) {
	for i := sort.Search(len(runs), func(i int) bool { return runs[i].Last >= first }); len(dst) > 0; i++ {
		n := int(min(runs[i].Last-first, uint32(len(dst)-1))) + 1
		dst[0] = C(runs[i].Code)
		for filled := 1; filled < n; filled *= 2 {
			copy(dst[filled:n], dst[:filled])
		}
		dst, first = dst[n:], first+uint32(n)
	}
}

// checksum returns the CRC-32 of all 2^32 codes, little-endian.
func checksum[C uint8 | uint16](runs []oracle.Run) (crc uint32) {
	codes := make([]C, BlockLen)
	for block := range uint32(blocks) {
		expand(codes, runs, block*BlockLen)
		raw := kerneltest.Bytes(codes)
		if isa.BigEndian {
			raw, _ = binary.Append(nil, binary.LittleEndian, codes) // integers always encode
		}
		crc = crc32.Update(crc, crc32.IEEETable, raw)
	}
	return crc
}
