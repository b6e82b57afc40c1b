package rewrite

import (
	"cmp"
	"context"
	"iter"
	"runtime"
	"sync"

	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/checkpoint/internal/values"
	"github.com/half/half/internal/pieces"
)

// A job is work on all of one tensor.
type job struct {
	values.Tensor
	work    work
	outputs []*output
	cost    *Cost // nil for a copy

	// Tasks take the total elements in multiples of unit.
	total, unit int64
}

// A work does a job's elements from start to end.
type work func(j *job, k *worker, start, end int64) error

func newJob(t values.Tensor, work work, outputs ...*output) *job {
	return &job{Tensor: t, work: work, outputs: outputs, cost: new(Cost), total: t.Len(), unit: int64(t.PieceLen())}
}

// pieces yields the start and the length of each piece of a task.
func (j *job) pieces(start, end int64) iter.Seq2[int64, int] {
	return pieces.OfLen(start, end, j.PieceLen())
}

// A task is a range of a job's elements.
type task struct {
	*job
	start, end int64
}

// taskLen is enough elements to make handing them out free, and few enough to stop soon.
const taskLen = 64 * pieces.Len

// tasksIn cuts jobs into tasks. Those of a transposed tensor start afresh at each matrix,
// since a reader holds a part of only one.
func tasksIn(jobs []*job) iter.Seq[task] {
	return func(yield func(task) bool) {
		for _, j := range jobs {
			step := max(1, taskLen/j.unit) * j.unit
			run := j.total
			if matrix := convention.MatrixOf(j.Shape); j.IsTurned() {
				run = int64(matrix.Rows) * int64(matrix.Cols)
			}
			for start := int64(0); start < j.total; {
				end := start + min(step, run-start%run)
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

	mutex        sync.Mutex // It also guards what tasks add up.
	read, toRead int64      // A tensor that is read twice counts twice in these.
	total        int64      // It counts once here.
}

// A worker has one goroutine's buffers.
type worker struct {
	*crew
	reader, otherReader values.Reader
	cost                Cost // of the task in hand
	codes, scales       sink // The first takes plain values too.

	out        pieces.Buffer[byte]
	back       pieces.Buffer[float32]
	bits       pieces.Buffer[uint16]
	tileScales pieces.Buffer[float32]
}

// newCrew returns a crew of up to eight workers. It is told every job that it will run, so that it can count
// their bytes. The preparing jobs read tensors that the others read again.
func newCrew(ctx context.Context, progress func(done, total int64), preparing, jobs []*job) *crew {
	const most = 8 // More would wait for the file system.
	c := &crew{ctx: ctx, progress: progress, workers: make([]worker, min(most, runtime.GOMAXPROCS(0)))}
	for i := range c.workers {
		c.workers[i].crew = c
	}
	for _, j := range jobs {
		c.total += j.BytesIn(j.total)
	}
	c.toRead = c.total
	for _, j := range preparing {
		c.toRead += j.BytesIn(j.total)
	}
	return c
}

// advance counts n values of a job as read.
func (c *crew) advance(j *job, n int) error {
	if c.progress != nil {
		c.mutex.Lock()
		defer c.mutex.Unlock()
		c.read += j.BytesIn(int64(n))
		share := float64(c.read) / float64(max(c.toRead, 1))
		c.progress(int64(share*float64(c.total)), c.total)
	}
	return c.ctx.Err()
}

// A batch is tasks that one worker takes together.
type batch struct {
	tasks []task
	err   error
}

// batchesIn gathers small tasks until they are worth handing out.
func batchesIn(jobs []*job) iter.Seq[*batch] {
	return func(yield func(*batch) bool) {
		const overhead = 4096 // of a task, in elements
		next, size := new(batch), int64(0)
		for t := range tasksIn(jobs) {
			next.tasks = append(next.tasks, t)
			size += overhead + t.end - t.start
			if size < taskLen {
				continue
			}
			if !yield(next) {
				return
			}
			next, size = new(batch), 0
		}
		yield(next)
	}
}

// run does the jobs, and returns the error of the first task in their order that fails, whichever worker was quicker.
func (c *crew) run(jobs []*job) error {
	queue := make(chan *batch)
	failed, fail := context.WithCancel(c.ctx)
	defer fail()
	var workers sync.WaitGroup
	for i := range c.workers {
		workers.Go(func() {
			for b := range queue {
				b.err = c.workers[i].do(b.tasks)
				b.tasks = nil
				if b.err != nil {
					fail()
				}
			}
		})
	}
	var sent []*batch
	for b := range batchesIn(jobs) {
		if failed.Err() != nil {
			break
		}
		queue <- b
		sent = append(sent, b)
	}
	close(queue)
	workers.Wait()
	err := c.ctx.Err()
	for _, b := range sent {
		err = cmp.Or(err, b.err)
	}
	return err
}

func (k *worker) do(tasks []task) error {
	for _, t := range tasks {
		k.cost = Cost{}
		if err := t.work(t.job, k, t.start, t.end); err != nil {
			return fault.InTensor(t.Name, err)
		}
		if t.cost != nil {
			k.mutex.Lock()
			t.cost.add(k.cost)
			k.mutex.Unlock()
		}
	}
	return cmp.Or(k.codes.flush(), k.scales.flush())
}
