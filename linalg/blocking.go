package linalg

import "github.com/half/half/internal/isa"

// A blocking has the sizes that one level's kernels work in, from the registers outward.
type blocking struct {
	// blockRows is how many rows of weights dotBlock takes together: as many as
	// the registers hold sums for.
	blockRows int
	// A tile is the sums of the micro-kernel. Its columns are whole lines.
	tileRows, tileCols int
	// bandRows of a are packed at a time: whole tiles, and whole lines of a transposed a.
	bandRows int
	// Each region packs its own a and b, so it is as tall as a megabyte of sums allows.
	regionRows, regionCols int
	// A slab of packed b has as many elements as one pass of slabCols, and stays in L2.
	slabCols int
	// dotInputs is the most inputs at which dot products beat packing.
	dotInputs int
	// fusedInputs is the most at which decoding weights for each, from the cache, beats storing them once.
	fusedInputs int
	// hasPairs says that BF16 tiles can go two terms at a time.
	hasPairs bool
}

// A tile of 6×16 fills 12 of AVX2's 16 registers, and 24 of NEON's 32. One of
// 12×32 fills 24 of AVX-512's.
var blockings = [isa.Levels]blocking{
	isa.Generic: {blockRows: 1, tileRows: 6, tileCols: 16, bandRows: 96, regionRows: 1056, regionCols: 256, slabCols: 256, dotInputs: 32, fusedInputs: 8},
	isa.NEON:    {blockRows: 4, tileRows: 6, tileCols: 16, bandRows: 96, regionRows: 1056, regionCols: 256, slabCols: 256, dotInputs: 32, fusedInputs: 8},
	isa.AVX2:    {blockRows: 3, tileRows: 6, tileCols: 16, bandRows: 96, regionRows: 1056, regionCols: 256, slabCols: 256, dotInputs: 32, fusedInputs: 8},
	isa.AVX512:  {blockRows: 4, tileRows: 12, tileCols: 32, bandRows: 96, regionRows: 528, regionCols: 512, slabCols: 512, dotInputs: 12, fusedInputs: 12, hasPairs: true},
}

// fewCols is the most columns of c at which reading a costs more than packing b.
const fewCols = 128

func sizes() *blocking { return &blockings[isa.Current] }

// The micro-kernels address a by constants, so these are the same at every level.
const (
	// tileDepth is how much of k one pass takes. A tile's rows of a, 1 KiB each, stay in L1.
	tileDepth = 256
	// bandPitch is the distance between packed rows of a, which buffer.grid makes.
	bandPitch = tileDepth + lineLen
)
