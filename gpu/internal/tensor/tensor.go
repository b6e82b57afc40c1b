// Package tensor holds the kernels for NVIDIA's tensor cores, from sm_80 on, and the
// twins of the structs that they take.
package tensor

import (
	_ "embed" // for the code
	"fmt"
	"strings"

	"github.com/half/half/gpu/internal/kernels"
)

// PTX 7.4 loads on every driver since CUDA 11.4.
//go:generate -command compile clang-19 -x cuda --cuda-device-only -nocudainc -nocudalib -O3 -ffp-contract=off -Wall -Werror -S
//go:generate compile -std=c++17 --cuda-gpu-arch=sm_80 --cuda-feature=+ptx74 -o tensor.ptx tensor.cu

var (
	// PTX is the module of all the kernels.
	//go:embed tensor.ptx
	PTX string

	//go:embed shapes.h
	shapes string
)

// A Kernel takes three allocations and a job.
type Kernel struct {
	Name    string
	Threads int
	Shared  int // bytes

	// A group of a product has so many lines of each operand. Depth is how much of
	// k it takes before every buffer and register has been used once.
	Rows, Cols, Depth int
}

// A Scheme is a way of decoding weights.
type Scheme uint8

// The two of 8 bits take any signed format. FP8 has a float32 scale for each row and step.
const (
	NVFP4 Scheme = iota
	MXFP4
	MXFP8
	FP8
	Schemes
)

func (s Scheme) String() string { return [...]string{"NVFP4", "MXFP4", "MXFP8", "FP8"}[s] }

// Width returns the bits in a code.
func (s Scheme) Width() int { return [...]int{4, 4, 8, 8}[s] }

// The weights are laid out in places of TileRows × Step.
const (
	TileRows = 16
	Step     = 128
)

// A Layout is the operands of a Gemm: their type, and whether each has k along its rows.
type Layout struct {
	Kind             kernels.Kind
	AAlongK, BAlongK bool
}

var (
	// Split takes a Splitting, with a group for each 256 columns of an input.
	Split = &Kernel{Name: "split", Threads: 256}
	// Unpacks take an Unpacking, with a warp for each place. FP8 has none, since its weights are no BF16s.
	Unpacks = map[Scheme]*Kernel{}
	// Linears take a Linear. Each scheme's are in order of their Rows, which are lines of inputs.
	Linears = map[Scheme][]*Kernel{}
	// Gemms take a Gemm.
	Gemms = map[Layout]*Kernel{}

	// All is every kernel.
	All = []*Kernel{Split}
)

func init() {
	for _, scheme := range []Scheme{NVFP4, MXFP4, MXFP8} {
		Unpacks[scheme] = &Kernel{Name: "unpack_" + scheme.String(), Threads: 256}
		All = append(All, Unpacks[scheme])
	}
	for line := range strings.Lines(shapes) {
		var n [8]int
		numbers := strings.NewReplacer("(", " ", ",", "", ")", "").Replace(line)
		_, err := fmt.Sscanf(numbers, "LINEAR %d %d %d %d %d %d %d", &n[0], &n[1], &n[2], &n[3], &n[4], &n[5], &n[6])
		if err == nil {
			addLinears(n[0], n[1], n[2], n[3], n[4], n[5], n[6])
		}
		_, err = fmt.Sscanf(numbers, "GEMM %d %d %d %d %d %d", &n[0], &n[1], &n[2], &n[3], &n[4], &n[5])
		if err == nil {
			addGemms(n[0], n[1], n[2], n[3], n[4], n[5])
		}
	}
}

// addLinears has the sizes of LinearGroup in linear.h.
func addLinears(bits, tiles, eights, down, across, ahead, buffers int) {
	lines, warps := 8*eights, down*across
	staged := buffers * lines * (across*Step*2 + 16)
	sums := warps * lines * (TileRows + 4) * 4
	for scheme := range Schemes {
		if scheme.Width() != bits {
			continue
		}
		k := &Kernel{
			Name: fmt.Sprintf("linear_%v_%d", scheme, eights), Threads: 32 * warps, Shared: max(staged, sums),
			Rows: lines, Cols: down * tiles * TileRows, Depth: max(ahead, buffers) * across * Step,
		}
		Linears[scheme] = append(Linears[scheme], k)
		All = append(All, k)
	}
}

// addGemms has the sizes of gemm in gemm.h.
func addGemms(m, n, depth, down, across, stages int) {
	staged := stages * (m + n) * depth * 2
	sums := m * (n + 8) * 4
	for i := range 8 {
		layout, typeName := Layout{kernels.BF16, i&2 != 0, i&1 != 0}, "BF16"
		if i&4 != 0 {
			layout.Kind, typeName = kernels.Half, "HALF"
		}
		Gemms[layout] = &Kernel{
			Name: fmt.Sprintf("gemm_%s_%t_%t", typeName, layout.AAlongK, layout.BAlongK), Threads: 32 * down * across,
			Shared: max(staged, sums), Rows: m, Cols: n, Depth: stages * depth,
		}
		All = append(All, Gemms[layout])
	}
}

// LinearFor returns the first kernel that has room for so many lines, or else the last.
func LinearFor(s Scheme, lines int) *Kernel {
	for _, k := range Linears[s] {
		if lines <= k.Rows {
			return k
		}
	}
	return Linears[s][len(Linears[s])-1]
}
