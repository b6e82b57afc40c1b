package codec

// A byteMap is a function from codes to bytes, ready to run on slices as a
// table or, where it is a few straight lines, as pieces.
//
// Where negative codes map as positive ones do, but for one bit, the kernels
// map only the magnitude and move the sign.
type byteMap struct {
	table [256]byte // the function itself

	pieces []piece

	indexMask, fromSign, toSign uint8
	rows                        int // of 16 entries, that indexMask can reach

	registers *mapRegisters
}

// mostPieces is how many the kernels can run.
const mostPieces = 8

// A piece maps each index from start, until another takes over, to
// index × 2^shift + add, modulo 256.
type piece struct{ start, shift, add uint8 }

func newByteMap(table []byte) *byteMap {
	m := &byteMap{}
	copy(m.table[:], table)
	if n := len(table) / 2; isMirrored(table) {
		m.fromSign, m.toSign = uint8(n), table[0]^table[n]
		table = table[:n]
	}
	m.indexMask, m.rows = uint8(len(table)-1), (len(table)+15)/16
	m.fit(table)
	m.registers = m.spread()
	return m
}

// isMirrored reports whether the second half is the first XOR one constant.
func isMirrored(table []byte) bool {
	n := len(table) / 2
	for i := range n {
		if table[i]^table[n+i] != table[0]^table[n] {
			return false
		}
	}
	return true
}

// fit cuts the table into the fewest pieces. Any part of a piece is a piece, so
// it is best to make each as long as it can be.
func (m *byteMap) fit(table []byte) {
	for start := 0; start < len(table); {
		var end, shift int
		for s := range 9 { // a shift of 8 makes a constant
			e := start + 1
			for e < len(table) && table[e]-table[start] == byte(e-start)<<s {
				e++
			}
			if e > end {
				end, shift = e, s
			}
		}
		m.pieces = append(m.pieces, piece{uint8(start), uint8(shift), table[start] - byte(start)<<shift})
		start = end
	}
}

// hasPieces reports whether the pieces can run. They compare indexes as signed bytes.
func (m *byteMap) hasPieces() bool { return len(m.pieces) <= mostPieces && m.rows <= 128/16 }

// prefersPieces applies the cut-off that BenchmarkByteMap measures. In portable
// Go the table beats even one piece, run on eight codes in a word.
func (m *byteMap) prefersPieces() bool {
	set, count := kernels(), len(m.pieces)
	return m.hasPieces() && count <= set.mostPieces && (count-1)*set.rowsPerPiece < m.rows
}

// apply maps at most a chunk of codes, in place or not.
func (m *byteMap) apply(dst, codes []byte, byPieces bool) {
	done := m.applyVectors(dst, codes, byPieces)
	lookUpEach(dst[done:], codes[done:], &m.table)
}

// lookUpEach loads four entries before it stores any, so that no load waits to
// learn whether a store was to its address.
func lookUpEach[T byte | float32](dst []T, codes []byte, table *[256]T) {
	i := 0
	for ; i+4 <= len(codes); i += 4 {
		c, d := codes[i:i+4:i+4], dst[i:i+4:i+4]
		d[0], d[1], d[2], d[3] = table[c[0]], table[c[1]], table[c[2]], table[c[3]]
	}
	for ; i < len(codes); i++ {
		dst[i] = table[codes[i]]
	}
}
