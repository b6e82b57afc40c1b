//go:build !purego

package codec

// vectorPieces returns the most pieces that beat a table of so many rows, by
// llvm-mca's Neoverse models. One instruction looks up four rows.
func vectorPieces(rows int) int { return (rows + 3) / 4 }

const kernelsPackSixes = false
