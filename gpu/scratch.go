package gpu

import (
	"errors"

	"github.com/half/half/gpu/internal/driver"
)

// A scratch is memory that a stream keeps from one call to the next.
type scratch struct {
	memory driver.Memory
	size   int
}

// mostScratch holds 8192² float32s. It is a variable for the tests' sake.
var mostScratch = 256 << 20

// grow loses the contents.
func (s *scratch) grow(d *Device, size int) error {
	if size <= s.size {
		return nil
	}
	s.size = 0
	err := errors.Join(d.free(s.memory), d.alloc(&s.memory, size))
	if err == nil {
		s.size = size
	}
	return err
}
