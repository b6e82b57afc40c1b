package codec

// A byteMap is a function from codes to bytes, ready to run on slices as a
// table or, where it is a few straight lines, as pieces.
//
// Where negative codes map as positive ones do, but for one bit, the kernels
// map only the magnitude and move the sign.
type byteMap struct {
	table [256]byte // the function itself

	// The table in rows of 16, each XORed with the one before, afresh from row
	// 8. AVX2 XORs together every row of a code's half up to its own.
	deltas [256]byte

	pieces [mostPieces]piece

	indexMask, fromSign, toSign vector
	rows                        int // of the table that indexMask can reach
	count                       int // of pieces; those beyond mostPieces are not kept
}

const mostPieces = 8

// A piece maps each index above after, until another takes over, to
// (index & keep) × 2^shift + add, modulo 256.
type piece struct {
	after, keep, add vector
	factor           vector // 2^shift, in lanes of 16 bits
	shift            vector
}

func newByteMap(table []byte) *byteMap {
	m := &byteMap{}
	copy(m.table[:], table)
	for i, b := range table {
		if m.deltas[i] = b; i%128 >= 16 {
			m.deltas[i] ^= table[i-16]
		}
	}
	if n := len(table) / 2; isMirrored(table) {
		m.fromSign, m.toSign = splat(uint8(n)), splat(table[0]^table[n])
		table = table[:n]
	}
	m.indexMask, m.rows = splat(uint8(len(table)-1)), (len(table)+15)/16
	m.fit(table)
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
	for start := 0; start < len(table); m.count++ {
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
		if m.count < len(m.pieces) {
			m.pieces[m.count] = piece{
				after: splat(uint8(start - 1)), keep: splat(uint8(0xff >> shift)), add: splat(table[start] - byte(start)<<shift),
				factor: splat(uint16(1 << shift)), shift: splat(uint8(shift)),
			}
		}
		start = end
	}
}

// hasPieces reports whether the pieces can run. They compare indexes as signed bytes.
func (m *byteMap) hasPieces() bool { return m.count <= len(m.pieces) && m.rows <= 128/16 }

// prefersPieces applies the cut-off that BenchmarkByteMap measures. In portable
// Go the table beats even one piece, run on eight codes in a word.
func (m *byteMap) prefersPieces() bool { return m.hasPieces() && m.count <= vectorPieces(m.rows) }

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
