package check

import (
	_ "embed" // for the checksums
	"errors"
	"fmt"
	"hash/crc32"
	"math"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

// checksums is a copy of the root module's, which a module cannot reach.
//
//go:embed sweep-crc32.tsv
var checksums string

// Sweeps narrow all 2^32 float32s, whatever the Effort, and compare a checksum. Their
// names are such as E4M3FN/ToNearestEven/false, which ends with the saturation.
func Sweeps() (all []Case) {
	for _, line := range slices.Collect(strings.Lines(checksums))[1:] {
		field := strings.Fields(line)
		all = append(all, Case{strings.Join(field[:3], "/"), func(s *session) {
			s.begin("the sweep")
			if got := fmt.Sprintf("%08x", sweep(s, field[0], roundingNamed(field[1], field[2]))); got != field[3] {
				must(fmt.Errorf("the checksum is %s, not %s", got, field[3]))
			}
		}})
	}
	return all
}

func roundingNamed(mode, saturate string) half.Rounding {
	all := roundings()
	return all[slices.IndexFunc(all, func(r half.Rounding) bool {
		return r.Mode.String() == mode && fmt.Sprint(r.Saturate) == saturate
	})]
}

const sweepBlock = 1 << 22

// sweep returns the CRC-32 of the results in order: a byte for each code, or two
// for a 16-bit type, least first.
func sweep(s *session, format string, r half.Rounding) (sum uint32) {
	src, values := alloc[float32](s, sweepBlock), make([]float32, sweepBlock)
	var results func() []byte
	switch f, _ := microfloat.Lookup(format); format {
	case "Half":
		results = converter[half.Half](s, src, r)
	case "BF16":
		results = converter[half.BF16](s, src, r)
	default:
		results = narrower(s, f, src, r)
	}
	for start := uint64(0); start < 1<<32; start += sweepBlock {
		for i := range values {
			values[i] = math.Float32frombits(uint32(start) + uint32(i))
		}
		must(gpu.Upload(s.stream, src, values))
		sum = crc32.Update(sum, crc32.IEEETable, results())
	}
	return sum
}

func converter[D linalg.Element](s *session, src gpu.Buffer[float32], r half.Rounding) func() []byte {
	dst, got := alloc[D](s, sweepBlock), make([]D, sweepBlock)
	return func() []byte {
		must(gpu.Convert(s.stream, dst, src, r))
		must(gpu.Download(s.stream, got, dst))
		return driver.Bytes(got)
	}
}

func narrower(s *session, f *microfloat.Format, src gpu.Buffer[float32], r half.Rounding) func() []byte {
	packed, got := f.Make(sweepBlock), make([]uint8, sweepBlock)
	dst := gpu.Vector{Format: f, Len: sweepBlock, Data: alloc[uint8](s, len(packed.Data))}
	return func() []byte {
		must(gpu.Narrow(s.stream, dst, src, r))
		must(gpu.Download(s.stream, packed.Data, dst.Data))
		err := s.stream.Sync()
		if _, isDomain := errors.AsType[*microfloat.DomainError](err); !isDomain {
			must(err)
		}
		microfloat.Unpack(got, packed)
		return got
	}
}
