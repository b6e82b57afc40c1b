package gpu

import (
	"errors"
	"fmt"
	"slices"

	"github.com/half/half/gpu/internal/cuda"
	"github.com/half/half/gpu/internal/driver"
	"github.com/half/half/gpu/internal/opencl"
)

// Errors wrap these, with the cause.
var (
	// ErrNoDevice means that there is no driver or no GPU, that either is too old, or that
	// the device flushes subnormals.
	ErrNoDevice = driver.ErrNoDevice
	// ErrOutOfMemory means that an allocation failed. The device is still usable.
	ErrOutOfMemory = driver.ErrOutOfMemory
)

// Backend is a way to reach a device.
type Backend uint8

// Auto takes CUDA, else an OpenCL GPU, else any OpenCL device. It passes over those that are not usable,
// but stops with an error at an NVIDIA driver that is broken.
const (
	Auto Backend = iota
	CUDA
	OpenCL
)

var backends = [...]struct {
	name, remedy string
	devices      func() ([]driver.Info, error)
	open         func(index int) (driver.Device, error)
}{
	Auto: {name: "Auto"},
	CUDA: {"CUDA", "it needs NVIDIA's driver", cuda.Devices, cuda.Open},
	OpenCL: {"OpenCL", "install your GPU's driver, or PoCL to run on the CPU: apt-get install pocl-opencl-icd",
		opencl.Devices, opencl.Open},
}

// String returns the name of the constant.
func (b Backend) String() string {
	if b > OpenCL {
		return fmt.Sprintf("Backend(%d)", uint8(b))
	}
	return backends[b].name
}

// Info describes a device.
type Info struct {
	Backend Backend
	Index   int // among that back end's
	Name    string
	Memory  int64 // in bytes
	IsGPU   bool
}

// Options says which device [Open] takes. The zero value takes the best.
type Options struct {
	Backend Backend
	Index   int

	// Workspace is the most device memory that [GemmHost] takes, in bytes, beside
	// cuBLAS's own. 0 picks a quarter of the device's, up to 2 GiB, or less if that is not free.
	Workspace int64
}

// Devices lists CUDA's devices, then OpenCL's with the GPUs first. One card may
// be in both. If there are none, the error is [ErrNoDevice], with each back end's reason.
func Devices() ([]Info, error) {
	first, whyNoCUDA := CUDA.devices()
	second, whyNoOpenCL := OpenCL.devices()
	if all := slices.Concat(first, second); len(all) > 0 {
		return all, nil
	}
	return nil, errors.Join(whyNoCUDA, whyNoOpenCL)
}

func (b Backend) devices() (all []Info, err error) {
	defer driver.KeepSignals()()
	found, err := backends[b].devices()
	switch {
	case err == nil:
	case errors.Is(err, ErrNoDevice):
		return nil, fmt.Errorf("gpu: %v: %w; %s", b, err, backends[b].remedy)
	case b == CUDA:
		return nil, fmt.Errorf("gpu: NVIDIA's driver is broken: %w; mend it, or ask for the back end OpenCL", err)
	default:
		return nil, fmt.Errorf("gpu: %v: %w: %w; %s", b, ErrNoDevice, err, backends[b].remedy)
	}
	for i, d := range found {
		all = append(all, Info{b, i, d.Name, d.Memory, d.IsGPU})
	}
	return all, nil
}

// Open compiles the kernels for a device, and checks each one's answers against
// the CPU's. It panics if an option is negative or unknown.
//
// On CUDA it uses cuBLAS 13 or 12 if one loads and multiplies. The environment variable HALF_CUBLAS
// may give the library's path, or be "off".
func Open(o Options) (*Device, error) {
	if o.Backend > OpenCL || o.Index < 0 || o.Workspace < 0 {
		panic(fmt.Sprintf("gpu: invalid options %+v", o))
	}
	if o.Backend != Auto {
		return o.Backend.open(o)
	}
	var reasons error
	for _, b := range []Backend{CUDA, OpenCL} {
		d, err := b.openFirstUsable(o)
		if !errors.Is(err, ErrNoDevice) {
			return d, err
		}
		reasons = errors.Join(reasons, err)
	}
	return nil, reasons
}

// openFirstUsable goes on to later devices only if the user picked none.
func (b Backend) openFirstUsable(o Options) (*Device, error) {
	all, reasons := b.devices()
	if reasons == nil && (o.Index > 0 || len(all) == 0) {
		return b.open(o)
	}
	for o.Index = range all {
		d, err := b.open(o)
		if !errors.Is(err, ErrNoDevice) {
			return d, err
		}
		reasons = errors.Join(reasons, err)
	}
	return nil, reasons
}

func (b Backend) open(o Options) (*Device, error) {
	defer driver.KeepSignals()()
	all, err := b.devices()
	if err != nil {
		return nil, err
	}
	if o.Index >= len(all) {
		return nil, fmt.Errorf("gpu: %v: %w: index %d, of %d devices", b, ErrNoDevice, o.Index, len(all))
	}
	info := all[o.Index]
	opened, err := backends[b].open(o.Index)
	if err != nil {
		return nil, fmt.Errorf("gpu: opening %s through %v: %w", info.Name, b, err)
	}
	d := &Device{info: info, workspace: o.Workspace, driver: opened, streams: map[*Stream]bool{}, live: map[*allocation]bool{}}
	d.cuda, _ = opened.(*cuda.Device)
	if d.own, err = d.NewStream(); err == nil {
		err = driver.Each(d.checkBLAS, d.checkKnownAnswers, d.startTensorCores)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("gpu: trying %s through %v: %w", info.Name, b, err), d.Close())
	}
	return d, nil
}
