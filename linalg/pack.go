package linalg

import (
	"github.com/half/half/internal/isa"
)

// pack widens rows×cols of src into dst. It may overwrite the rest of each line, and rows up to a multiple of four.
//
// The kernels take whole lines or groups. They reach the end of a longer run by going over its last ones again.
// Shorter runs are first copied side by side, so that a kernel may read past the end of each.
func pack(dst grid, src view, rows, cols int) {
	isOneRow := rows == 1 && src.stride == 1
	switch {
	case !src.isTurned || isOneRow:
		packRows(dst, rowsAt(src.Span, src.stride), rows, cols)
	case rows < groupLen:
		packShortColumns(dst, src, rows, cols)
	default:
		packColumns(dst, src, rows, cols)
	}
}

// packRows is pack for a src that is no transpose.
func packRows(dst grid, src view, rows, cols int) {
	const fewRows = 4 // They do not repay clearing a stage.
	done := widenVectors(dst, src, rows, cols)
	switch {
	case done == cols:
	case done > 0 && dst.hasContiguousRows():
		last := cols - lineLen
		widenVectors(grid{dst.data[last:], dst.rowPitch, lineLen}, src.corner(0, last), rows, lineLen)
	case rows > fewRows && cols-done < lineLen:
		packShortRows(dst.corner(0, done), src.corner(0, done), rows, cols-done)
	default:
		step := lineLen
		if dst.hasContiguousRows() {
			step = cols
		}
		for j, n := range isa.Pieces(cols-done, step) {
			for i := range rows {
				load(dst.data[dst.index(i, done+j):][:n], src.at(i, done+j))
			}
		}
	}
}

// packShortRows is packRows for less than a line of columns.
func packShortRows(dst grid, src view, rows, cols int) {
	var stage [thinLen + lineLen]float32
	for top, n := range isa.Pieces(rows, thinLen/cols) {
		loadRows(stage[:], src.corner(top, 0), n, cols)
		for i := range n {
			*(*[lineLen]float32)(dst.row(top + i)) = [lineLen]float32(stage[i*cols:])
		}
	}
}

// packColumns is pack for a transpose that has at least a group of rows.
func packColumns(dst grid, src view, rows, cols int) {
	whole := cols &^ (groupLen - 1)
	if whole > 0 {
		packGroupsOfColumns(dst, src, rows, whole)
	}
	switch {
	case whole == cols:
	case whole > 0 && dst.hasContiguousRows():
		last := cols - groupLen
		packGroupsOfColumns(grid{dst.data[last:], dst.rowPitch, lineLen}, src.corner(0, last), rows, groupLen)
	default:
		packFewColumns(dst.corner(0, whole), src.corner(0, whole), rows, cols-whole)
	}
}

func packGroupsOfColumns(dst grid, src view, rows, cols int) {
	transpose(dst, src, rows&^(groupLen-1), cols)
	if rows%groupLen != 0 {
		last := rows - groupLen
		transpose(dst.corner(last, 0), src.corner(last, 0), groupLen, cols)
	}
}

// packFewColumns is pack for a transpose that has less than a group of columns.
func packFewColumns(dst grid, src view, rows, cols int) {
	const stageRows = 128
	var stage [groupLen * stageRows]float32
	for top, n := range isa.Pieces(rows, stageRows) {
		for j := range cols {
			load(stage[j*stageRows:][:n], src.at(top, j))
		}
		transpose(dst.corner(top, 0), view{spanOf(stage[:]), stageRows, true}, n, cols)
	}
}

// packShortColumns is pack for a transpose that has less than a group of rows.
func packShortColumns(dst grid, src view, rows, cols int) {
	// If the columns have no gaps, the kernel may read on into the next ones, except at the end.
	done := 0
	if src.stride == rows {
		done = max(0, cols-groupLen) &^ (lineLen - 1)
		transpose(dst, src, rows, done)
	}
	var stage [thinLen + groupLen*groupLen]float32
	for j, n := range isa.Pieces(cols-done, thinLen/groupLen) {
		loadRows(stage[:], src.corner(0, done+j).transposed(), n, rows)
		transpose(dst.corner(0, done+j), view{spanOf(stage[:]), rows, true}, rows, n)
	}
}

// transposeGeneric is the portable twin of transpose, and writes no more than it is asked to.
func transposeGeneric(dst grid, src view, rows, cols int) {
	var stage [thinLen]float32
	stored := src.transposed()
	for top, n := range isa.Pieces(rows, stageLen) {
		for left, count := range isa.Pieces(cols, thinLen/n) {
			loadRows(stage[:], stored.corner(left, top), count, n)
			for j := range count {
				at := dst.index(top, left+j)
				for _, x := range stage[j*n:][:n] {
					dst.data[at] = x
					at += dst.rowPitch
				}
			}
		}
	}
}
