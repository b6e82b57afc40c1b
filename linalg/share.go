package linalg

import (
	"runtime"
	"runtime/debug"
	"sync"
	"sync/atomic"

	"github.com/half/half/internal/scaled"
)

// share computes c, a region at a time, on as many goroutines as the work repays.
func (p *product) share() {
	workers := p.workers()
	rows, cols := p.regions(workers)
	if workers > 1 {
		computeInParallel(*p, rows, cols, workers)
		return
	}
	s := scratchPool.Get().(*scratch)
	for i := range rows.parts * cols.parts {
		p.computeRegion(regionAt(i, rows, cols), s)
	}
	scratchPool.Put(s)
}

// regions cuts c into pieces whose sums fit the scratch space, and further
// until they share out evenly.
func (p *product) regions(workers int) (rows, cols split) {
	rows = split{p.m, p.m, 1}
	switch {
	case p.method == byTiles && p.k > longestSum:
		// The totals of a very long sum take as much room again.
		rows = splitOf(p.m, p.kernels.regionRows/4, p.kernels.tileRows)
		cols = splitOf(p.n, p.kernels.regionCols, p.kernels.tileCols)
	case p.method == byTiles:
		rows = splitOf(p.m, p.kernels.regionRows, p.kernels.tileRows)
		cols = splitOf(p.n, p.kernels.regionCols, p.kernels.tileCols)
	case p.method == byCodeRows:
		cols = splitOf(p.n, skinnyCols, scaled.Step)
	case p.method == byRows && p.b.isTurned:
		cols = splitOf(p.n, turnedCols, lineLen)
	default:
		cols = splitOf(p.n, skinnyCols, lineLen)
	}
	// From eight regions a worker, an uneven share costs less than more packing.
	for n := rows.parts * cols.parts; n%workers != 0 && n < 8*workers; n = rows.parts * cols.parts {
		switch {
		case rows.canGrow() && (rows.average() > cols.average() || !cols.canGrow()):
			rows.parts++
		case cols.canGrow():
			cols.parts++
		default:
			return rows, cols
		}
	}
	return rows, cols
}

// workers returns how many goroutines the product repays. Each gets at least some 50 µs of work,
// which is several times what waking a thread costs.
func (p *product) workers() int {
	// In multiplications: fetching a weight from memory takes as long as four.
	const fetch, perWorker = 4, 3 << 20
	work := (float64(min(p.m, p.n)) + fetch) * float64(max(p.m, p.n)) * float64(p.k)
	if work < 2*perWorker {
		return 1
	}
	return int(min(work/perWorker, float64(runtime.GOMAXPROCS(0))))
}

// computeInParallel computes the regions on several goroutines. It takes p by value, so that only this path moves it to the heap.
//
// Mapped weights can fault, if their file is cut short. If the caller has asked for a panic in that case, a helper's
// fault is raised in the caller, once all the helpers have stopped.
func computeInParallel(p product, rows, cols split, workers int) {
	var (
		taken   atomic.Int64
		fault   atomic.Pointer[func()]
		helpers sync.WaitGroup
	)
	regions := int64(rows.parts * cols.parts)
	panicsOnFault := debug.SetPanicOnFault(false)
	debug.SetPanicOnFault(panicsOnFault)
	work := func() {
		defer taken.Store(regions) // after a fault, nothing more is started
		s := scratchPool.Get().(*scratch)
		for i := taken.Add(1); i <= regions; i = taken.Add(1) {
			p.computeRegion(regionAt(int(i-1), rows, cols), s)
		}
		scratchPool.Put(s)
	}
	for range min(workers, int(regions)) - 1 {
		helpers.Go(func() {
			debug.SetPanicOnFault(panicsOnFault)
			defer func() {
				if cause := recover(); cause != nil {
					fault.Store(new(func() { panic(cause) }))
				}
			}()
			work()
		})
	}
	defer helpers.Wait()
	work()
	helpers.Wait()
	if raise := fault.Load(); raise != nil {
		(*raise)()
	}
}

func regionAt(i int, rows, cols split) (r region) {
	r.row, r.rows = rows.part(i / cols.parts)
	r.col, r.cols = cols.part(i % cols.parts)
	return r
}

// A split cuts a length into nearly equal parts of whole units. The last part
// also takes what is left over, so none is shorter than a unit unless it is
// the only one.
type split struct{ total, unit, parts int }

// splitOf cuts total into the fewest parts of at most limit. The last may be longer by less than a unit.
func splitOf(total, limit, unit int) split {
	if total <= limit {
		return split{total, unit, min(total, 1)}
	}
	return split{total, unit, (total/unit-1)/(limit/unit) + 1}
}

func (s split) part(i int) (start, length int) {
	if s.parts == 1 {
		return 0, s.total
	}
	units := s.total / s.unit
	edge := func(i int) int { return int(int64(units)*int64(i)/int64(s.parts)) * s.unit }
	if i == s.parts-1 {
		return edge(i), s.total - edge(i)
	}
	return edge(i), edge(i+1) - edge(i)
}

func (s split) average() int { return s.total / s.parts }

func (s split) canGrow() bool { return s.parts < s.total/s.unit }
