package checkpoint

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

func (w *weight) transposes() bool { return w.layout != nil && w.layout.transposes }

// plainShape is the shape in the unquantised model, as transformers has it.
func (w *weight) plainShape() []int {
	if w.transposes() {
		return []int{w.Shape[0], w.Shape[2], w.Shape[1]}
	}
	return w.Shape
}

// A transposer gives the columns of a stack of MXFP4 matrices, one after another.
// It holds the codes of a slab of them, turned so that each column's are together.
type transposer struct {
	layout      *layout
	first, end  int64               // the slab's columns, counted through the stack
	turned      pieces.Buffer[byte] // for each pair of columns, a byte from each row
	turnedScale pieces.Buffer[byte] // for each block of them, likewise

	rows, nibbles pieces.Buffer[byte]
	factors       pieces.Buffer[float32]
	factorsOf     int64 // the block whose scales they are, plus one
	mayOverflow   bool
}

const (
	columnBlock = 32
	slabBytes   = 2 << 20
)

// inPlainOrder is stored, in the order of plainShape.
func (r *reader) inPlainOrder(w *weight, at int64, n int) ([]float32, error) {
	if !w.transposes() {
		return r.stored(w, at, n)
	}
	l, t, values := w.layout, &r.transposer, r.values.Take(n)
	for rest := values; len(rest) > 0; {
		column, row := at/int64(l.rows), int(at%int64(l.rows))
		if t.layout != l || column < t.first || column >= t.end {
			if err := t.load(l, column); err != nil {
				return nil, err
			}
		}
		part := rest[:min(len(rest), l.rows-row)]
		t.widen(part, column, row)
		rest, at = rest[len(part):], at+int64(len(part))
	}
	return values, nil
}

// slabCols is whole blocks.
func (l *layout) slabCols() int {
	return min(l.cols, max(1, 2*slabBytes/columnBlock/max(l.rows, 1))*columnBlock)
}

func (t *transposer) load(l *layout, column int64) error {
	matrix, col := column/int64(l.cols), int(column%int64(l.cols))/l.slabCols()*l.slabCols()
	n := min(l.slabCols(), l.cols-col)
	t.layout, t.first, t.factorsOf = nil, matrix*int64(l.cols)+int64(col), 0
	t.end = t.first + int64(n)
	for _, part := range []struct {
		from    *tensor
		to      *pieces.Buffer[byte]
		perByte int
	}{{l.codes, &t.turned, 2}, {l.scale, &t.turnedScale, columnBlock}} {
		pitch, width := l.cols/part.perByte, n/part.perByte
		turned, most := part.to.Take(width*l.rows), max(1, 2*pieces.Len/pitch)
		for top, count := range isa.Pieces(l.rows, most) {
			rows := t.rows.Take((count-1)*pitch + width)
			if err := part.from.ReadAt(rows, (matrix*int64(l.rows)+int64(top))*int64(pitch)+int64(col/part.perByte)); err != nil {
				return err
			}
			for j := range width {
				to := turned[j*l.rows+top:][:count]
				for i := range to {
					to[i] = rows[i*pitch+j]
				}
			}
		}
	}
	t.layout = l
	return nil
}

// topNibble reads a byte whose low half is zero as the E2M1 code in its top half.
var topNibble, _ = microfloat.New(microfloat.Spec{Name: "E2M5", ExponentBits: 2, MantissaBits: 5, Specials: microfloat.FiniteOnly})

// widen fills dst with one column's values, from a row on.
func (t *transposer) widen(dst []float32, column int64, row int) {
	rows, j := t.layout.rows, int(column-t.first)
	factors, scales := t.factors.Take(rows), t.turnedScale[j/columnBlock*rows:][:rows]
	if block := column/columnBlock + 1; t.factorsOf != block {
		microfloat.Widen(factors, microfloat.Vector{Format: microfloat.E8M0FNU, Len: rows, Data: scales})
		// Six times 2^126 is past float32.
		t.factorsOf, t.mayOverflow = block, slices.Max(scales) >= 127+126
	}
	codes, shift := t.nibbles.Take(len(dst)+7), 4-j%2*4
	copy(codes, t.turned[j/2*rows+row:][:len(dst)])
	for word := codes; len(word) >= 8; word = word[8:] {
		binary.LittleEndian.PutUint64(word, binary.LittleEndian.Uint64(word)<<shift&0xf0f0f0f0f0f0f0f0)
	}
	microfloat.Widen(dst, microfloat.Vector{Format: topNibble, Len: len(dst), Data: codes[:len(dst)]})
	if linalg.MulTo(dst, dst, factors[row:][:len(dst)]); t.mayOverflow {
		for i, x := range dst {
			dst[i] = max(-math.MaxFloat32, min(x, math.MaxFloat32))
		}
	}
}
