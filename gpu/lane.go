package gpu

import (
	"errors"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/linalg"
)

// A lane computes tiles of a hostProduct on one stream.
type lane[T, C linalg.Element] struct {
	*hostProduct[T, C]
	stage

	left, right resident[T]
	sums        Buffer[float32]
	out         Buffer[C]
}

// A resident is a tile on the device, which the next tile of c may need too.
type resident[T linalg.Element] struct {
	buffer Buffer[T]
	corner *T // its first element in the host's matrix
}

func (l *lane[T, C]) allocate() error {
	d, t := l.device, l.tile
	return driver.Each(
		func() (err error) { l.left.buffer, err = allocUnset[T](d, "GemmHost", t.m*t.k); return err },
		func() (err error) { l.right.buffer, err = allocUnset[T](d, "GemmHost", t.k*t.n); return err },
		func() (err error) { l.sums, err = allocUnset[float32](d, "GemmHost", t.m*t.n); return err },
		func() (err error) { l.out, err = allocUnset[C](d, "GemmHost", t.m*t.n); return err },
		func() error { return l.pin(int(min(int64(stageSize), l.tileSize()))) })
}

// free waits first: after a failure, copies may still be queued.
func (l *lane[T, C]) free() error {
	return errors.Join(l.stream.Sync(), l.left.buffer.Free(), l.right.buffer.Free(),
		l.sums.Free(), l.out.Free(), l.pinned.close())
}

// do keeps Device.Close from freeing the stage under a copy. Nothing else can free a lane's memory.
func (l *lane[T, C]) do(work func() error) error { return l.stream.do("GemmHost", work) }

func (l *lane[T, C]) compute(row, col int) error {
	rows, cols := min(l.tile.m, l.whole.m-row), min(l.tile.n, l.whole.n-col)
	sums := Matrix[float32]{rows, cols, cols, l.sums}
	for at, beta := 0, float32(0); at < l.whole.k; at, beta = at+l.tile.k, 1 {
		depth := min(l.tile.k, l.whole.k-at)
		if err := l.do(func() error {
			a, errA := l.left.load(&l.stage, window(l.a, l.tA, row, at, rows, depth))
			b, errB := l.right.load(&l.stage, window(l.b, l.tB, at, col, depth, cols))
			if err := errors.Join(errA, errB); err != nil {
				return err
			}
			return l.stream.multiply(newProduct(l.tA, l.tB, 1, a, b, beta, sums))
		}); err != nil {
			return err
		}
	}
	return l.do(func() error { return l.finish(window(l.c, linalg.NoTrans, row, col, rows, cols)) })
}

func (l *lane[T, C]) finish(c linalg.Matrix[C]) error {
	if l.beta != 0 {
		if err := stageIn(&l.stage, l.out, c); err != nil {
			return err
		}
	}
	p := productInto(Matrix[C]{c.Rows, c.Cols, c.Cols, l.out}, l.alpha, l.beta, l.whole.k)
	if err := l.stream.finish(p, l.sums.address()); err != nil {
		return err
	}
	return stageOut(&l.stage, c, l.out)
}

// window returns what op(m) has in a rectangle, as it is stored.
func window[T linalg.Element](m linalg.Matrix[T], t linalg.Transpose, row, col, rows, cols int) linalg.Matrix[T] {
	if t {
		row, col, rows, cols = col, row, cols, rows
	}
	return linalg.Matrix[T]{Rows: rows, Cols: cols, Stride: m.Stride, Data: m.Data[row*m.Stride+col:]}
}

func (r *resident[T]) load(s *stage, tile linalg.Matrix[T]) (m Matrix[T], err error) {
	if r.corner != &tile.Data[0] {
		r.corner, err = &tile.Data[0], stageIn(s, r.buffer, tile)
	}
	return Matrix[T]{tile.Rows, tile.Cols, tile.Cols, r.buffer}, err
}
