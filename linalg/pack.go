package linalg

import "github.com/half/half/internal/isa"

// pack widens rows×cols of src into dst.
func pack(dst grid, src view, rows, cols int) {
	if src.colStep == 1 {
		done := widenVectors(dst, src, rows, cols)
		step := lineLen
		if dst.linePitch == lineLen {
			step = cols
		}
		for j, n := range isa.Pieces(cols-done, step) {
			for i := range rows {
				load(dst.data[dst.index(i, done+j):][:n], src.at(i, done+j))
			}
		}
		return
	}
	doneRows, doneCols := transposeVectors(dst, src, rows, cols)
	transposeGeneric(dst, src, region{doneRows, rows - doneRows, 0, doneCols})
	transposeGeneric(dst, src, region{0, rows, doneCols, cols - doneCols})
}

// transposeGeneric packs a region of a src whose columns lie along memory.
func transposeGeneric(dst grid, src view, r region) {
	var stage [stageLen]float32
	for i, n := range isa.Pieces(r.rows, stageLen) {
		for j := r.col; j < r.col+r.cols; j++ {
			at := dst.index(r.row+i, j)
			for _, x := range widened(stage[:n], src.at(r.row+i, j)) {
				dst.data[at] = x
				at += dst.rowPitch
			}
		}
	}
}
