package gpu

import (
	"errors"
	"runtime"
	"sync"

	"github.com/half/half/gpu/internal/driver"
)

// Stream is a queue of work on a device.
type Stream struct {
	device *Device

	mu     sync.Mutex
	queue  driver.Queue
	faults faultLog

	sums  scratch // float32s from cuBLAS
	lines scratch // BF16s: Linear's inputs in terms, or its weights
}

// NewStream returns a stream that waits for no other, not even CUDA's default one.
func (d *Device) NewStream() (*Stream, error) { return d.addStream("NewStream", d.driver.NewQueue) }

// WrapStream queues work on another library's CUDA stream, which must be of the
// device's primary context, and outlive the result. 0 is the default stream.
// CU_STREAM_PER_THREAD is an error, since goroutines change threads.
// On OpenCL the error is [errors.ErrUnsupported].
func (d *Device) WrapStream(handle uintptr) (*Stream, error) {
	return d.addStream("WrapStream", func() (driver.Queue, error) {
		if d.cuda == nil {
			return nil, errNotCUDA
		}
		return d.cuda.WrapQueue(handle)
	})
}

func (d *Device) addStream(op string, newQueue func() (driver.Queue, error)) (s *Stream, err error) {
	err = d.change(op, func() error {
		queue, err := newQueue()
		if err == nil {
			s = &Stream{device: d, queue: queue}
			d.streams[s] = true
		}
		return err
	})
	return s, err
}

// do runs work while the stream and the memory in use are sure to live.
func (s *Stream) do(op string, work func() error, uses ...*allocation) error {
	d := s.device
	for _, a := range uses {
		if a != nil && a.device != d {
			panic("gpu: " + op + ": the operator or buffer is another device's")
		}
	}
	d.life.RLock()
	defer d.life.RUnlock()
	if d.isClosed {
		return failed(op, errDeviceClosed)
	}
	if !d.streams[s] {
		return failed(op, errStreamClosed)
	}
	for _, a := range uses {
		if a != nil && !d.live[a] {
			return failed(op, errFreed)
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	return failed(op, work())
}

// Sync waits for the queued work. It returns a fault of the device, or else the
// first *microfloat.DomainError since the last Sync.
func (s *Stream) Sync() error {
	var domain error
	if err := s.do("Sync", func() error {
		err := s.faults.collect(s.queue)
		domain, s.faults.first = s.faults.first, nil
		return err
	}); err != nil {
		return err
	}
	return domain
}

// Close waits and reports as Sync does, and releases the stream. It leaves a wrapped one to its owner.
func (s *Stream) Close() error {
	return s.device.change("Close", func() error {
		if !s.device.streams[s] {
			return errStreamClosed
		}
		return s.release()
	})
}

func (s *Stream) release() error {
	delete(s.device.streams, s)
	err := s.faults.collect(s.queue)
	return errors.Join(err, s.faults.first, s.device.free(s.faults.memory),
		s.device.free(s.sums.memory), s.device.free(s.lines.memory), s.queue.Close())
}

// Upload copies src to the device, after the queued work, and waits. It panics if the lengths differ.
func Upload[T Element](s *Stream, dst Buffer[T], src []T) error {
	return transfer(s, "Upload", dst, src, func(host []byte) error { return s.queue.Write(dst.address(), host) })
}

// Download copies src from the device, after the queued work, and waits. It panics
// if the lengths differ. It leaves a DomainError for [Stream.Sync].
func Download[T Element](s *Stream, dst []T, src Buffer[T]) error {
	return transfer(s, "Download", src, dst, func(host []byte) error { return s.queue.Read(host, src.address()) })
}

func transfer[T Element](s *Stream, op string, b Buffer[T], host []T, start func([]byte) error) error {
	checkLengths(b.len, len(host))
	defer runtime.KeepAlive(host)
	return s.do(op, func() error {
		if len(host) > 0 {
			if err := start(driver.Bytes(host)); err != nil {
				return err
			}
		}
		return s.queue.Wait()
	}, b.allocation)
}
