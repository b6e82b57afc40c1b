package safetensors

import (
	"cmp"
	"math"
	"runtime"
	"sync"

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
	return data, e.inParts(size, func(at, n int) error { return e.shard.readAt(data[at:at+n], begin+int64(at), e.Name) })
}

// loadWidened reads even a mapped file, a piece at a time, so that the 16-bit
// copy never takes up memory.
func (e *entry) loadWidened() ([]byte, error) {
	if e.Len() > math.MaxInt/4 {
		return nil, e.wrap(errTooLarge)
	}
	const pieceLen = 64 << 10 // elements: with their float32s, they fit L2
	values := make([]float32, e.Len())
	err := e.inParts(len(values), func(at, total int) error {
		buffer := make([]byte, 2*min(total, pieceLen))
		for i, n := range isa.Pieces(total, pieceLen) {
			if err := e.shard.readAt(buffer[:2*n], e.shard.dataStart+e.begin+2*int64(at+i), e.Name); err != nil {
				return err
			}
			decode(values[at+i:][:n], buffer[:2*n], e.DType)
		}
		return nil
	})
	swapOnBigEndian(bytesOf(values), F32)
	return bytesOf(values), err
}

// inParts shares a long read among goroutines. Most of its time goes to faulting
// in fresh memory, which they do side by side.
func (e *entry) inParts(total int, read func(at, n int) error) error {
	const shortest, most = 4 << 20, 8
	parts := min(total/shortest, most, runtime.GOMAXPROCS(0))
	if parts < 2 || e.shard.owned == nil { // a caller's reader sees one read at a time
		return read(0, total)
	}
	var readers sync.WaitGroup
	var errs [most]error
	each := (total-1)/parts + 1
	for at, n := range isa.Pieces(total, each) {
		readers.Go(func() { errs[at/each] = read(at, n) })
	}
	readers.Wait()
	return cmp.Or(errs[:]...)
}
