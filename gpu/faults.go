package gpu

import (
	"errors"
	"math"
	"unsafe"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/microfloat"
)

// A faultLog gives a Fault of its own to each launch that can meet a value outside
// the domain, so that none need wait to learn of one.
type faultLog struct {
	memory   driver.Memory
	isClean  bool                     // the Faults that launches have not taken are all ones
	launches []microfloat.DomainError // the format, and the index of the first element
	first    error
}

const (
	faultsPerLog = 1024 // a stream waits when they run out
	faultSize    = int(unsafe.Sizeof(kernels.Fault{}))
)

// next returns the Fault for a launch that starts at an index.
func (l *faultLog) next(s *Stream, f *microfloat.Format, index int) (at driver.Address, err error) {
	if l.memory == 0 {
		err = s.device.alloc(&l.memory, faultsPerLog*faultSize)
	} else if len(l.launches) == faultsPerLog {
		err = l.collect(s.queue)
	}
	at.Memory = l.memory
	if err == nil && !l.isClean {
		err = s.queue.Fill(at, faultsPerLog*faultSize, 0xff)
		l.isClean = err == nil
	}
	if err != nil {
		return at, err
	}
	l.launches = append(l.launches, microfloat.DomainError{Format: f, Index: index})
	return at.Plus((len(l.launches) - 1) * faultSize), nil
}

// collect waits for the queue, and keeps the first fault that it has met.
func (l *faultLog) collect(q driver.Queue) error {
	if len(l.launches) == 0 {
		return q.Wait()
	}
	faults := make([]kernels.Fault, len(l.launches))
	if err := errors.Join(q.Read(driver.Bytes(faults), driver.Address{Memory: l.memory}), q.Wait()); err != nil {
		return err
	}
	for i, fault := range faults {
		if index, bits, found := fault.First(); found {
			l.isClean = false
			if l.first == nil {
				l.first = &microfloat.DomainError{Format: l.launches[i].Format, Index: l.launches[i].Index + index,
					Value: float64(math.Float32frombits(bits))}
			}
		}
	}
	l.launches = l.launches[:0]
	return nil
}
