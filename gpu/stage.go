package gpu

import (
	"errors"

	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/linalg"
)

// A stage is pinned memory through which rows go to and from a stream, closing their gaps.
type stage struct {
	stream *Stream
	pinned *allocation
	data   []byte
	used   int // by copies that may still be queued
}

// stageSize takes about a millisecond on the bus, against some microseconds for a wait.
// It is a variable for the tests' sake.
var stageSize = 16 << 20

func (s *stage) pin(size int) error {
	a, err := s.stream.device.addAllocation("GemmHost", func(a *allocation) (err error) {
		s.data, a.free, err = a.device.driver.AllocPinned(size)
		return err
	})
	if err == nil {
		s.pinned = a
	}
	return err
}

// take returns room for at least one row, and at most rows.
func (s *stage) take(rows, rowSize int) (room []byte, err error) {
	if len(s.data)-s.used < rowSize {
		s.used, err = 0, s.stream.queue.Wait()
	}
	room = s.data[s.used:][:min(rows, (len(s.data)-s.used)/rowSize)*rowSize]
	s.used += len(room)
	return room, err
}

func rowBytes[T linalg.Element](m linalg.Matrix[T], i int) []byte {
	return driver.Bytes(m.Data[i*m.Stride:][:m.Cols])
}

func stageIn[T linalg.Element](s *stage, dst Buffer[T], src linalg.Matrix[T]) error {
	for i, rowSize := 0, src.Cols*sizeOf[T](); i < src.Rows; {
		at := dst.address().Plus(i * rowSize)
		room, err := s.take(src.Rows-i, rowSize)
		if err != nil {
			return err
		}
		for rest := room; len(rest) > 0; i++ {
			rest = rest[copy(rest, rowBytes(src, i)):]
		}
		if err := s.stream.queue.Write(at, room); err != nil {
			return err
		}
	}
	return nil
}

func stageOut[T linalg.Element](s *stage, dst linalg.Matrix[T], src Buffer[T]) error {
	for i, rowSize := 0, dst.Cols*sizeOf[T](); i < dst.Rows; {
		// The stream has read what was staged before this copy writes over it.
		room := s.data[:min(dst.Rows-i, len(s.data)/rowSize)*rowSize]
		if err := errors.Join(s.stream.queue.Read(room, src.address().Plus(i*rowSize)), s.stream.queue.Wait()); err != nil {
			return err
		}
		for s.used = 0; len(room) > 0; i++ {
			room = room[copy(rowBytes(dst, i), room):]
		}
	}
	return nil
}
