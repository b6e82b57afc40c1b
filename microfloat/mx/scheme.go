package mx

import (
	"fmt"

	"github.com/half/half/internal/codec"
	"github.com/half/half/microfloat"
)

// Scheme is an element format, a scale format and a block length. Any use of a
// value that is not listed here panics, except String.
type Scheme uint8

// The MX schemes have blocks of 32 with a power-of-two scale in E8M0FNU.
const (
	MXFP8E4M3 Scheme = iota + 1 // elements in E4M3FN
	MXFP8E5M2                   // in E5M2
	MXFP6E2M3                   // in E2M3FN
	MXFP6E3M2                   // in E3M2FN
	MXFP4                       // in E2M1FN
	NVFP4                       // in E2M1FN, with blocks of 16, E4M3FN scales, and a scale for the tensor
)

// A format is a microfloat format and the kernels' view of it.
type format struct {
	*microfloat.Format
	codec *codec.Format
}

func formatOf(f *microfloat.Format) format { return format{f, (*codec.Handle)(f).Format()} }

// A layout is the facts of a Scheme.
type layout struct {
	name           string
	element, scale format
	blockShift     int // log2 of the block length
}

var (
	e8m0, e4m3, e2m1 = formatOf(microfloat.E8M0FNU), formatOf(microfloat.E4M3FN), formatOf(microfloat.E2M1FN)

	layouts = [...]layout{
		MXFP8E4M3: {"MXFP8E4M3", e4m3, e8m0, 5},
		MXFP8E5M2: {"MXFP8E5M2", formatOf(microfloat.E5M2), e8m0, 5},
		MXFP6E2M3: {"MXFP6E2M3", formatOf(microfloat.E2M3FN), e8m0, 5},
		MXFP6E3M2: {"MXFP6E3M2", formatOf(microfloat.E3M2FN), e8m0, 5},
		MXFP4:     {"MXFP4", e2m1, e8m0, 5},
		NVFP4:     {"NVFP4", e2m1, e4m3, 4},
	}
)

func (s Scheme) isValid() bool { return s >= MXFP8E4M3 && s <= NVFP4 }

func (s Scheme) layout() *layout {
	if !s.isValid() {
		panic(fmt.Sprintf("mx: invalid %v", s))
	}
	return &layouts[s]
}

// blocks returns the number of blocks in n elements, a short one included.
func (l *layout) blocks(n int) int { return (n-1)>>l.blockShift + 1 }

// String returns the name of the constant.
func (s Scheme) String() string {
	if !s.isValid() {
		return fmt.Sprintf("Scheme(%d)", uint8(s))
	}
	return layouts[s].name
}

// BlockLen returns the number of elements that share a scale.
func (s Scheme) BlockLen() int { return 1 << s.layout().blockShift }
