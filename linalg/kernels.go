package linalg

import "github.com/half/half/internal/isa"

// A kernelSet is the kernels of a product, with the tile that they make and the
// packing that they want. A product takes one set, and uses nothing of another.
type kernelSet struct {
	needs isa.Features
	entry entry
	blocking

	// packsPairs says that BF16 operands are packed two to a lane, for VDPBF16PS. See pairs.go.
	packsPairs bool
}

// An entry names the functions behind dotBlock and multiplyTiles. A function value
// would move callers' buffers to the heap.
type entry uint8

const (
	portableEntry entry = iota + 1
	baseEntry           // AVX2 or NEON
	avx512Entry
)

const noKernel = "linalg: internal error: this build has no such kernel"

// A blocking has the sizes that kernels work in, from the registers outward.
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
}

// baseBlocking has a tile of 6×16, which fills 12 of AVX2's 16 registers, and 24 of NEON's 32.
func baseBlocking(blockRows int) blocking {
	return blocking{
		blockRows: blockRows, tileRows: 6, tileCols: 16, bandRows: 96,
		regionRows: 1056, regionCols: 256, slabCols: 256, dotInputs: 32,
	}
}

// avx512Blocking has a tile of 12×32, which fills 24 of AVX-512's 32 registers.
var avx512Blocking = blocking{
	blockRows: 4, tileRows: 12, tileCols: 32, bandRows: 96,
	regionRows: 528, regionCols: 512, slabCols: 512, dotInputs: 12,
}

// kernelSets lists the sets from the fastest to the most portable.
var kernelSets = [...]kernelSet{
	{needs: isa.AVX512 | isa.BF16, entry: avx512Entry, blocking: avx512Blocking, packsPairs: true},
	{needs: isa.AVX512, entry: avx512Entry, blocking: avx512Blocking},
	{needs: isa.AVX2, entry: baseEntry, blocking: baseBlocking(3)},
	{needs: isa.NEON, entry: baseEntry, blocking: baseBlocking(4)},
	{needs: isa.None, entry: portableEntry, blocking: baseBlocking(1)},
}

// kernels returns the first set whose needs are met.
func kernels() *kernelSet {
	i := 0
	for !isa.Has(kernelSets[i].needs) {
		i++
	}
	return &kernelSets[i]
}

const (
	// fewCols is the most columns of c at which reading a costs more than packing b.
	fewCols = 128

	// tileDepth is how much of k one pass takes. A tile's rows of a, 1 KiB each, stay in L1.
	// The micro-kernels address a by constants, so this is the same in every set.
	tileDepth = 256
	// bandPitch is the distance between packed rows of a, which buffer.grid makes.
	bandPitch = tileDepth + lineLen
)
