package safetensors

import (
	"fmt"
	"slices"
	"unsafe"

	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/tensorfile"
)

// Info describes a tensor. Its Shape counts elements, outermost dimension
// first; an empty one is a scalar.
type Info struct {
	Name  string
	DType DType
	Shape []int
}

// Len returns the number of elements. It is 0 if the Shape is negative or
// overflows, which one from a file never does.
func (i Info) Len() int64 {
	n, _ := tensorfile.Elements(i.Shape)
	return n
}

// Size returns the number of bytes. It is 0 for an unknown dtype, whose size
// only [File.Reader] can tell.
func (i Info) Size() int64 { return (i.Len()*int64(i.DType.Bits()) + 7) / 8 }

func (i Info) clone() Info { return Info{i.Name, i.DType, slices.Clone(i.Shape)} }

// Tensor is a tensor and its bytes, which are row-major and little-endian, as on disk.
type Tensor struct {
	Info
	Data []byte
}

// NewTensor returns a tensor of the dtype that stores T. On a little-endian
// host it shares the memory of values. It is an error if they do not fill the shape.
func NewTensor[T Scalar](name string, shape []int, values []T) (Tensor, error) {
	t := Tensor{Info{name, dtypeOf[T](), append([]int{}, shape...)}, bytesOf(values)}
	if err := t.checkSize(); err != nil {
		return Tensor{}, err
	}
	if isa.BigEndian {
		t.Data = slices.Clone(t.Data)
		swapOnBigEndian(t.Data, t.DType)
	}
	return t, nil
}

// Values returns the elements of a tensor whose dtype stores T. Under
// [WidenToFloat32] a 16-bit tensor has become F32.
//
// On a little-endian host they share t.Data, if it is aligned, as that from
// [File.Load] is. A BOOL byte above 1 is an error.
func Values[T Scalar](t Tensor) ([]T, error) {
	if want := dtypeOf[T](); t.DType != want {
		return nil, t.wrap(fmt.Errorf("its dtype is %q, not %s", t.DType, want))
	}
	if err := t.checkSize(); err != nil {
		return nil, err
	}
	if t.DType == Bool {
		if i := slices.IndexFunc(t.Data, func(b byte) bool { return b > 1 }); i >= 0 {
			return nil, t.wrap(fmt.Errorf("element %d is %d, which is not a BOOL", i, t.Data[i]))
		}
	}
	if !isa.BigEndian && len(t.Data) > 0 && isAligned(t.Data, t.DType) {
		return unsafe.Slice((*T)(unsafe.Pointer(&t.Data[0])), t.Len()), nil
	}
	values := make([]T, t.Len())
	copy(bytesOf(values), t.Data)
	swapOnBigEndian(bytesOf(values), t.DType)
	return values, nil
}

func (t Tensor) checkSize() error {
	if err := tensorfile.CheckSize(string(t.DType), t.Shape, int64(len(t.Data))); err != nil {
		return t.wrap(err)
	}
	return nil
}

func bytesOf[T Scalar](values []T) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(values))), len(values)*int(unsafe.Sizeof(values[0])))
}

func isAligned(data []byte, d DType) bool {
	return uintptr(unsafe.Pointer(unsafe.SliceData(data)))%uintptr(d.facts().WordSize()) == 0
}

// swapOnBigEndian converts between the host's byte order and the file's.
func swapOnBigEndian(data []byte, d DType) {
	if isa.BigEndian {
		for word := range slices.Chunk(data, d.facts().WordSize()) {
			slices.Reverse(word)
		}
	}
}
