package gpu

import (
	"errors"
	"fmt"
	"io/fs"
	"sync"

	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/tensor"
)

// Device is an open device. Make one with [Open].
type Device struct {
	info      Info
	workspace int64
	driver    driver.Device
	cuda      *cuda.Device // the same, or nil
	own       *Stream      // zeroes new memory

	// Open sets these.
	trusted          map[*tensor.Kernel]bool
	whyNoTensorCores error

	// Work holds life for reading, and whatever makes or releases something holds it
	// for writing. So nothing is released while a call uses it.
	life     sync.RWMutex
	isClosed bool
	streams  map[*Stream]bool
	live     map[*allocation]bool

	hostTurn    sync.Mutex // GemmHost's calls share the workspace by taking turns
	hostStreams [2]*Stream
}

type closedError string

func (e closedError) Error() string { return string(e) }
func (closedError) Unwrap() error   { return fs.ErrClosed }

const (
	errDeviceClosed closedError = "the device is closed"
	errStreamClosed closedError = "the stream is closed"
	errFreed        closedError = "the operator or buffer has been freed"
)

var errNotCUDA = fmt.Errorf("%w: only CUDA shares memory and streams", errors.ErrUnsupported)

func failed(op string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("gpu: %s: %w", op, err)
}

// change makes or releases something.
func (d *Device) change(op string, f func() error) error {
	d.life.Lock()
	defer d.life.Unlock()
	if d.isClosed {
		return failed(op, errDeviceClosed)
	}
	return failed(op, f())
}

// Info describes the device.
func (d *Device) Info() Info { return d.info }

// Close closes the device's streams, and frees its buffers and operators.
func (d *Device) Close() error {
	return d.change("Close", func() (err error) {
		d.isClosed = true
		for s := range d.streams {
			err = errors.Join(err, s.release())
		}
		for a := range d.live {
			err = errors.Join(err, a.release())
		}
		return errors.Join(err, d.driver.Close())
	})
}
