package checkpoint

import (
	"cmp"
	"context"
	"io"
	"iter"
	"runtime"
	"sync"

	"github.com/half/half/internal/pieces"
)

// A job is work on all of one weight.
type job struct {
	*weight
	work    work
	outputs []*output
	cost    *cost // nil for a copy

	// Tasks take the elements in multiples of unit, or else of pieces.
	total, unit int64
}

type work func(j *job, k *worker, start, end int64) error

// A task is a range of a job's elements.
type task struct {
	*job
	start, end int64
}

// taskLen is enough elements to make handing them out free, and few enough to stop soon.
const taskLen = 64 * pieces.Len

// tasksIn cuts a transposed weight where a transposer loads a slab.
func tasksIn(jobs []*job) iter.Seq[task] {
	return func(yield func(task) bool) {
		for _, j := range jobs {
			unit := cmp.Or(j.unit, pieces.Len)
			step, matrix := max(1, taskLen/unit)*unit, j.total
			if l := j.layout; j.transposes() {
				step, matrix = int64(l.slabCols())*int64(l.rows), int64(l.cols)*int64(l.rows)
			}
			for start := int64(0); start < j.total; {
				end := start + min(step, matrix-start%matrix)
				if !yield(task{j, start, end}) {
					return
				}
				start = end
			}
		}
	}
}

// A crew runs tasks, and counts the bytes that they read.
type crew struct {
	ctx      context.Context
	progress func(done, total int64)
	workers  []worker

	mutex       sync.Mutex // also guards what tasks add up
	done, total int64
}

// A worker has one goroutine's buffers.
type worker struct {
	*crew
	reader
	other reader
	caster
	cost  cost    // of the task in hand
	sinks [2]sink // for values or codes, and for scales
}

func newCrew(ctx context.Context, progress func(done, total int64)) *crew {
	const most = 8 // beyond that they wait for the file system
	c := &crew{ctx: ctx, progress: progress, workers: make([]worker, min(most, runtime.GOMAXPROCS(0)))}
	for i := range c.workers {
		c.workers[i].crew = c
	}
	return c
}

// advance counts n values of a weight as read.
func (c *crew) advance(w *weight, n int) error {
	if c.progress != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.done += w.bytesIn(int64(n))
		c.progress(c.done, c.total)
	}
	return c.ctx.Err()
}

// bytesIn counts an unknown dtype in bytes, as pieces does.
func (w *weight) bytesIn(n int64) int64 { return n * int64(cmp.Or(w.DType.Bits(), 8)) / 8 }

// run returns the error of the first task in order that fails.
func (c *crew) run(jobs []*job) error {
	type batch struct {
		tasks []task
		err   error
	}
	var all []*batch
	var workers sync.WaitGroup
	queue := make(chan *batch)
	failed, fail := context.WithCancel(c.ctx)
	defer fail()
	for i := range c.workers {
		workers.Go(func() {
			for b := range queue {
				if b.err, b.tasks = c.workers[i].do(b.tasks), nil; b.err != nil {
					fail()
				}
			}
		})
	}
	next, size := new(batch), int64(0)
	send := func() {
		queue <- next
		all, next, size = append(all, next), new(batch), 0
	}
	for t := range tasksIn(jobs) {
		const overhead = 4096 // of a task, in elements
		if next.tasks, size = append(next.tasks, t), size+overhead+t.end-t.start; size >= taskLen {
			if send(); failed.Err() != nil {
				break
			}
		}
	}
	send()
	close(queue)
	workers.Wait()
	err := c.ctx.Err()
	for _, b := range all {
		err = cmp.Or(err, b.err)
	}
	return err
}

func (k *worker) do(tasks []task) error {
	for _, t := range tasks {
		k.cost = cost{}
		if err := t.work(t.job, k, t.start, t.end); err != nil {
			return inTensor(t.Name, err)
		}
		if t.cost != nil {
			k.mutex.Lock()
			t.cost.add(k.cost)
			k.mutex.Unlock()
		}
	}
	return cmp.Or(k.sinks[0].flush(), k.sinks[1].flush())
}

// A sink gathers small writes that follow one another.
type sink struct {
	file   io.WriterAt
	offset int64
	held   []byte
}

func (s *sink) write(to *output, offset int64, data []byte) error {
	const enough = 256 << 10
	if offset += to.offset; to.file != s.file || offset != s.offset+int64(len(s.held)) {
		if err := s.flush(); err != nil {
			return err
		}
		s.file, s.offset = to.file, offset
	}
	if s.held = append(s.held, data...); len(s.held) >= enough {
		return s.flush()
	}
	return nil
}

func (s *sink) flush() (err error) {
	if len(s.held) > 0 {
		_, err = s.file.WriteAt(s.held, s.offset)
	}
	s.offset, s.held = s.offset+int64(len(s.held)), s.held[:0]
	return err
}
