package codec

import (
	"unsafe"

	"github.com/half/half/internal/softfloat"
)

// Plans hold numbers. AVX2 and NEON cannot broadcast an operand for free, so
// their kernels load these: a plan's numbers, each spread over a register.
//
// Each size is a multiple of a vector's, which makes the allocator align them.

// A vector is the contents of a register.
type vector [vectorLen]byte

// splat returns a vector of little-endian lanes that all hold x.
func splat[T uint8 | uint16 | uint32](x T) (v vector) {
	size := int(unsafe.Sizeof(x))
	for i := range v {
		v[i] = byte(uint32(x) >> (i % size * 8))
	}
	return v
}

// shuffleTable repeats a table in each half of an AVX2 register.
func shuffleTable(table [16]byte) (v vector) {
	for i := range v {
		v[i] = table[i%16]
	}
	return v
}

func powerOfTwo(exponent int) vector { return splat(uint32(127+exponent) << 23) }

type narrowRegisters struct {
	// Lanes of 32 bits.
	magnitude, smallestNormal, lift vector
	pivot, lowScale, highScale      vector
	weights                         vector // two 16-bit factors that add r's count to its exponent, in 128ths of a binade

	// Lanes of 16 bits.
	origin vector // that sum for code 0
	shift  vector // from 128ths of a binade to codes; only the first lane is set

	// Lanes of 8 bits.
	limit, roundsUp                         [2]vector
	signBit, infCode, nanCode, negativeCode vector
	lacksNaN, highCodes                     vector

	tables narrowTables
	_      [vectorLen - unsafe.Sizeof(narrowTables{})%vectorLen]byte
}

func (p *narrowPlan) spread(r *softfloat.Rounder) *narrowRegisters {
	m := p.mantissaBits
	return &narrowRegisters{
		magnitude: splat(p.magnitude), smallestNormal: powerOfTwo(p.minExp), lift: powerOfTwo(23 - m),
		pivot: powerOfTwo(p.pivot), lowScale: powerOfTwo(p.lowScale), highScale: powerOfTwo(p.highScale),
		weights: splat(uint32(1<<16 | 1<<(7-m))), origin: splat(uint16(p.origin << 7)), shift: vector{byte(7 - m)},
		limit: [2]vector{splat(p.limit[0]), splat(p.limit[1])}, roundsUp: [2]vector{splat(p.roundsUp[0]), splat(p.roundsUp[1])},
		signBit: splat(p.signBit), infCode: splat(p.infCode), nanCode: splat(p.nanCode), negativeCode: splat(p.negativeCode),
		lacksNaN: splat(p.lacksNaN), highCodes: splat(p.highCodes), tables: p.tables(r),
	}
}

type widenRegisters struct {
	tables              widenTables
	low, high           wordRegisters
	indexMask, nanSigns vector
	patches             [16]patchRegisters // enough for 256 codes
	count               int                // of patches
	_                   [vectorLen - unsafe.Sizeof(0)]byte
}

type wordRegisters struct{ lowBytes, highBytes vector }

type patchRegisters struct {
	first vector
	terms wordRegisters
}

func (t *wordTable) spread() wordRegisters {
	return wordRegisters{shuffleTable(t.lowBytes), shuffleTable(t.highBytes)}
}

func (p *widenPlan) spread(values *[256]float32) *widenRegisters {
	r := &widenRegisters{
		tables: p.tables(values), low: p.low.spread(), high: p.high.spread(),
		indexMask: splat(p.indexMask), nanSigns: shuffleTable(p.nanSigns), count: len(p.patches),
	}
	for i, each := range p.patches {
		r.patches[i] = patchRegisters{splat(each.first), each.terms.spread()}
	}
	return r
}

type mapRegisters struct {
	table [256]byte

	// The table in rows of 16, each XORed with the one before, afresh from row
	// 8. AVX2 XORs together every row of a code's half up to its own.
	deltas [256]byte

	pieces                      [mostPieces]pieceRegisters
	indexMask, fromSign, toSign vector
	rows, count                 int
	_                           [vectorLen - 2*unsafe.Sizeof(0)]byte
}

type pieceRegisters struct {
	after, add, shift vector
	keep              vector // the bits that stay in their byte when shifted
	factor            vector // 2^shift, in lanes of 16 bits
}

func (m *byteMap) spread() *mapRegisters {
	r := &mapRegisters{
		table: m.table, deltas: m.table, rows: m.rows, count: len(m.pieces),
		indexMask: splat(m.indexMask), fromSign: splat(m.fromSign), toSign: splat(m.toSign),
	}
	for i := range r.deltas {
		if i%128 >= 16 {
			r.deltas[i] ^= m.table[i-16]
		}
	}
	for i, p := range m.pieces[:min(len(m.pieces), mostPieces)] {
		r.pieces[i] = pieceRegisters{
			splat(p.start - 1), splat(p.add), splat(p.shift), splat(uint8(0xff) >> p.shift), splat(uint16(1) << p.shift),
		}
	}
	return r
}
