package gpu

import (
	"errors"
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu/internal/kernels"
	"github.com/half/half/gpu/internal/tensor"
	"github.com/half/half/gpu/internal/weights"
	"github.com/half/half/linalg"
)

// Operator is a [linalg.Operator]'s weights on a device, for [Linear]. Make one with [NewOperator].
type Operator struct {
	rows, cols int
	data       Buffer[uint8]

	// The data is laid out for one of the two kinds of kernel.
	isForTensorCores bool
	portable         kernels.Weights
	scheme           tensor.Scheme
	tensor           tensor.Weights
}

// NewOperator copies w to the stream's device, and waits. Any of the device's streams may then use
// the result, which lasts until Free or [Device.Close].
//
// Weights stay in their own format, and take about their stored size. Of a view, only what it shows is
// copied. The error is [errors.ErrUnsupported] for a type that embeds an Operator, since nothing shows
// what it adds, and for a side of 2³¹ or more.
func NewOperator(s *Stream, w linalg.Operator) (*Operator, error) {
	stored, err := linalg.StorageOf(w)
	if err != nil {
		return nil, failed("NewOperator", err)
	}
	o := new(Operator)
	o.rows, o.cols = w.Dims()
	if max(o.rows, o.cols) > math.MaxInt32 {
		return nil, failed("NewOperator", fmt.Errorf("%w: the weights are %d×%d", errors.ErrUnsupported, o.rows, o.cols))
	}
	if err := o.upload(s, o.layOut(s.device, stored)); err != nil {
		return nil, err
	}
	return o, nil
}

func (o *Operator) layOut(d *Device, stored linalg.Storage) (data []byte) {
	if o.rows == 0 || o.cols == 0 {
		return nil
	}
	switch plain := stored.Plain.(type) {
	case linalg.Matrix[half.Half]:
		data, o.portable = weights.Plain(plain, stored.Transposed, kernels.Half)
	case linalg.Matrix[half.BF16]:
		data, o.portable = weights.Plain(plain, stored.Transposed, kernels.BF16)
	case linalg.Matrix[float32]:
		data, o.portable = weights.Plain(plain, stored.Transposed, kernels.Float32)
	default:
		return o.layOutPacked(d, weights.NewPacked(stored))
	}
	return data
}

func (o *Operator) layOutPacked(d *Device, packed *weights.Packed) (data []byte) {
	scheme, isDecoded := packed.SchemeOnTensorCores()
	if isDecoded && d.trusts(tensor.Split) && d.trusts(tensor.Linears[scheme]...) {
		if laid := packed.ForTensorCores(scheme); laid != nil {
			o.isForTensorCores, o.scheme, o.tensor = true, scheme, laid.Weights
			return laid.Data
		}
	}
	data, o.portable = packed.Portable()
	return data
}

func (o *Operator) upload(s *Stream, data []byte) (err error) {
	o.data, err = allocUnset[uint8](s.device, "NewOperator", len(data))
	if err != nil {
		return err
	}
	if err := Upload(s, o.data, data); err != nil {
		return errors.Join(err, o.Free())
	}
	return nil
}

// Dims returns the shape of the weights.
func (o *Operator) Dims() (rows, cols int) { return o.rows, o.cols }

// Size returns the bytes that the weights take on the device.
func (o *Operator) Size() int64 { return int64(o.data.len) }

// Free releases the weights, once queued work has finished with them.
func (o *Operator) Free() error { return o.data.Free() }
