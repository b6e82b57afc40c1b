//go:build !purego

package codec

// vectorPieces returns the most pieces that beat a table of so many rows.
func vectorPieces(rows int) int { return min(rows, 6) }

const kernelsPackSixes = true
