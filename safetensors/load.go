package safetensors

import (
	"math"

	"github.com/half/half/internal/isa"
)

func (e *entry) loadNative() ([]byte, error) {
	begin, end := e.shard.dataStart+e.begin, e.shard.dataStart+e.end
	if m := e.shard.mapping; m != nil && begin < end && isAligned(m[begin:], e.DType) {
		return m[begin:end:end], nil
	}
	if end-begin > math.MaxInt-7 {
		return nil, e.wrap(errTooLarge)
	}
	size := int(end - begin)
	data := bytesOf(make([]uint64, (size+7)/8))[:size:size] // aligned for any dtype
	return data, e.shard.readAt(data, begin, e.Name)
}

// loadWidened reads even a mapped file, a piece at a time, so that the 16-bit
// copy never takes up memory.
func (e *entry) loadWidened() ([]byte, error) {
	if e.Len() > math.MaxInt/4 {
		return nil, e.wrap(errTooLarge)
	}
	const pieceLen = 64 << 10 // elements: with their float32s, they fit L2
	values := make([]float32, e.Len())
	buffer := make([]byte, 2*min(len(values), pieceLen))
	for i, n := range isa.Pieces(len(values), pieceLen) {
		if err := e.shard.readAt(buffer[:2*n], e.shard.dataStart+e.begin+2*int64(i), e.Name); err != nil {
			return nil, err
		}
		decode(values[i:i+n], buffer[:2*n], e.DType)
	}
	swapOnBigEndian(bytesOf(values), F32)
	return bytesOf(values), nil
}
