package gpu

import (
	"cmp"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/half/half/gpu/internal/count"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/linalg"
)

// GemmHost is [Gemm] on matrices in host memory, of any size, and waits for the result.
//
// It works in tiles that fit [Options.Workspace], on two streams, so that one copies
// while the other multiplies. Sums stay float32 until they are whole. Their order depends
// on the tiles. Calls on one device take turns. If the device fails midway, some
// tiles of c are new and the others as they were.
func GemmHost[T, C linalg.Element](d *Device, tA, tB linalg.Transpose, alpha float32,
	a, b linalg.Matrix[T], beta float32, c linalg.Matrix[C]) error {
	m, n, k := checkProduct(tA, tB, hostShape(a), hostShape(b), hostShape(c))
	if m == 0 || n == 0 || k == 0 || alpha == 0 {
		return d.own.do("GemmHost", func() error {
			linalg.Gemm(tA, tB, alpha, a, b, beta, c) // there is nothing to multiply
			return nil
		})
	}
	d.hostTurn.Lock()
	defer d.hostTurn.Unlock()
	p := &hostProduct[T, C]{device: d, tA: tA, tB: tB, alpha: alpha, beta: beta, a: a, b: b, c: c, whole: box{m, n, k}}
	const leastPick, mostPick = 1 << 20, 2 << 30
	workspace := cmp.Or(d.workspace, min(d.info.Memory/4, mostPick))
	err := p.prepare(workspace)
	for ; d.workspace == 0 && workspace > leastPick && errors.Is(err, ErrOutOfMemory); err = p.prepare(workspace) {
		workspace /= 2
	}
	if err != nil {
		return err
	}
	return errors.Join(p.run(), p.release())
}

func hostShape[T linalg.Element](m linalg.Matrix[T]) shape {
	return shape{m.Rows, m.Cols, m.Stride, len(m.Data)}
}

// A box is the sizes of a product, or a corner in one.
type box struct{ m, n, k int }

type hostProduct[T, C linalg.Element] struct {
	device      *Device
	tA, tB      linalg.Transpose
	alpha, beta float32
	a, b        linalg.Matrix[T]
	c           linalg.Matrix[C]

	whole, tile box
	lanes       []*lane[T, C]
}

// tileSize is the device memory of one lane.
func (p *hostProduct[T, C]) tileSize() int64 {
	m, n, k := int64(p.tile.m), int64(p.tile.n), int64(p.tile.k)
	return (m+n)*k*int64(sizeOf[T]()) + m*n*int64(4+sizeOf[C]())
}

// chooseTile halves the longest side until two tiles fit, since a cube copies least.
func (p *hostProduct[T, C]) chooseTile(workspace int64) error {
	longest := stageSize / 4  // a row must fit the stage
	const worthSharing = 1024 // rows or columns, from which the second stream repays itself
	t := &p.tile
	*t = box{min(p.whole.m, longest), min(p.whole.n, longest), min(p.whole.k, longest)}
	for 2*p.tileSize() > workspace {
		if *t == (box{1, 1, 1}) {
			return fmt.Errorf("gpu: GemmHost: %w: a Workspace of %d bytes holds no tile", ErrOutOfMemory, workspace)
		}
		halve(longer(&t.k, longer(&t.m, &t.n)))
	}
	if p.tiles() == 1 && max(t.m, t.n) >= worthSharing {
		halve(longer(&t.m, &t.n))
	}
	return nil
}

func longer(x, y *int) *int {
	if *x >= *y {
		return x
	}
	return y
}

// halve keeps to whole tiles of the kernel while it can.
func halve(side *int) {
	if *side > kernels.Tile {
		*side = count.Groups(*side, 2*kernels.Tile) * kernels.Tile
	} else {
		*side = count.Groups(*side, 2)
	}
}

func (p *hostProduct[T, C]) tiles() int {
	return count.Groups(p.whole.m, p.tile.m) * count.Groups(p.whole.n, p.tile.n)
}

// prepare takes all the memory that the product needs, or none.
func (p *hostProduct[T, C]) prepare(workspace int64) error {
	err := p.chooseTile(workspace)
	for i := 0; err == nil && i < min(len(p.device.hostStreams), p.tiles()); i++ {
		stream := &p.device.hostStreams[i]
		if *stream == nil {
			if *stream, err = p.device.NewStream(); err != nil {
				break
			}
		}
		p.lanes = append(p.lanes, &lane[T, C]{hostProduct: p, stage: stage{stream: *stream}})
		err = p.lanes[i].allocate()
	}
	if err != nil {
		return errors.Join(err, p.release())
	}
	return nil
}

func (p *hostProduct[T, C]) release() (err error) {
	for _, l := range p.lanes {
		err = errors.Join(err, l.free())
	}
	p.lanes = nil
	return err
}

// run deals out the tiles of c, a row at a time, to whichever lane is free.
func (p *hostProduct[T, C]) run() error {
	var taken atomic.Int64
	var others sync.WaitGroup
	var errs [len(p.device.hostStreams)]error
	work := func(lane int) {
		across := count.Groups(p.whole.n, p.tile.n)
		for i := int(taken.Add(1) - 1); i < p.tiles(); i = int(taken.Add(1) - 1) {
			errs[lane] = p.lanes[lane].compute(i/across*p.tile.m, i%across*p.tile.n)
			if errs[lane] != nil {
				taken.Store(int64(p.tiles()))
			}
		}
	}
	if len(p.lanes) > 1 {
		others.Go(func() { work(1) })
	}
	work(0)
	others.Wait()
	return cmp.Or(errs[:]...)
}
