// Package check compares a device with the CPU, through the exported API. The tests
// and gpucheck share it.
package check

import (
	"bytes"
	"errors"
	"fmt"
	"math/rand/v2"

	"github.com/half/half/gpu"
	"github.com/half/half/gpu/internal/driver"
)

// Effort says how much of each Case runs.
type Effort uint8

// They suit a simulator, a CPU or an interpreter, and a GPU.
const (
	Brief Effort = iota
	Usual
	Thorough
)

// A Case is one part of the suite.
type Case struct {
	Name string
	run  func(*session)
}

// Cases is the suite.
var Cases = append([]Case{
	{"Convert", convertAll},
	{"Narrow", narrowAll},
	{"Widen", widenAll},
	{"Recode", recodeAll},
	{"InPlace", inPlace},
	{"FirstDomainError", firstDomainError},
}, Products...)

// Products is the part of Cases in which cuBLAS and tensor cores have a share.
var Products = []Case{
	{"GemmBits", gemmBits},
	{"GemmSpecials", gemmSpecials},
	{"GemmAligned", gemmAligned},
	{"GemmBound", gemmBound},
	{"GemmSubnormals", gemmSubnormals},
	{"GemmHost", gemmHost},
	{"LinearBits", linearBits},
	{"LinearShapes", linearShapes},
	{"LinearViews", linearViews},
	{"LinearKeepsInputs", linearKeepsInputs},
	{"LinearAnyWeights", linearAnyWeights},
	{"LinearAnyInputs", linearAnyInputs},
	{"Goroutines", goroutines},
}

// Run returns the first difference or error. It frees all that it takes.
func (c Case) Run(d *gpu.Device, e Effort) error { return runSession(d, e, 0, c.run) }

type session struct {
	*rand.Rand
	device *gpu.Device
	stream *gpu.Stream
	effort Effort
	doing  string
	frees  []func() error

	isAligned bool // New matrices have rows that start on 16 bytes, as tensor cores want.
}

// A failure ends a session from any depth, as testing's FailNow does.
type failure struct{ error }

func runSession(d *gpu.Device, e Effort, seed uint64, run func(*session)) (err error) {
	s := &session{Rand: rand.New(rand.NewPCG(seed, 15)), device: d, effort: e}
	if s.stream, err = d.NewStream(); err != nil {
		return err
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = fmt.Errorf("%s: %w", s.doing, r.error)
		default:
			panic(r)
		}
		err = errors.Join(err, s.stream.Close(), s.free())
	}()
	run(s)
	return nil
}

func must(err error) {
	if err != nil {
		panic(failure{err})
	}
}

func (s *session) free() (err error) {
	for _, free := range s.frees {
		err = errors.Join(err, free())
	}
	s.frees = nil
	return err
}

// begin names the next step, and frees the buffers of the last.
func (s *session) begin(doing string) {
	must(s.free())
	s.doing = doing
}

// skips leaves out all but one step in n, when the effort is Brief.
func (s *session) skips(n int) bool { return s.effort == Brief && s.IntN(n) != 0 }

func pick[T comparable](s *session, from ...T) T { return from[s.IntN(len(from))] }

func alloc[T gpu.Element](s *session, n int) gpu.Buffer[T] {
	b, err := gpu.Alloc[T](s.device, n)
	must(err)
	s.frees = append(s.frees, b.Free)
	return b
}

// A mirror has the same elements on the host and the device, with random ones on
// either side, which show a stray write. Without them a simulator sees a stray read.
type mirror[T gpu.Element] struct {
	host, wholeHost     []T
	device, wholeDevice gpu.Buffer[T]
}

func newMirror[T gpu.Element](s *session, values []T) mirror[T] {
	before, after := pick(s, 0, 0, s.IntN(17)), pick(s, 0, 9)
	if s.isAligned {
		before &^= 7
	}
	m := mirror[T]{wholeHost: noise[T](s, before+len(values)+after)}
	m.wholeDevice = alloc[T](s, len(m.wholeHost))
	m.host, m.device = m.wholeHost[before:][:len(values)], m.wholeDevice.Slice(before, before+len(values))
	copy(m.host, values)
	must(gpu.Upload(s.stream, m.wholeDevice, m.wholeHost))
	return m
}

func noise[T gpu.Element](s *session, n int) []T {
	values := make([]T, n)
	b := driver.Bytes(values)
	for i := range b {
		b[i] = byte(s.Uint32())
	}
	return values
}

func download[T gpu.Element](s *session, b gpu.Buffer[T]) []T {
	got := make([]T, b.Len())
	must(gpu.Download(s.stream, got, b))
	return got
}

func (m mirror[T]) compare(s *session) { compare(download(s, m.wholeDevice), m.wholeHost) }

func compare[T gpu.Element](got, want []T) {
	if bytes.Equal(driver.Bytes(got), driver.Bytes(want)) {
		return
	}
	for i := range want {
		if x, y := driver.Bytes(got[i:i+1]), driver.Bytes(want[i:i+1]); !bytes.Equal(x, y) {
			must(fmt.Errorf("element %d of %d is %v (% x), not %v (% x)", i, len(want), got[i], x, want[i], y))
		}
	}
}
