package ptx

import "fmt"

// A pendingCopy has been started, and not yet awaited.
type pendingCopy struct {
	dst, src []byte // src may be shorter, and the rest is then zeros.
	batch    int
}

// startCopy fills the destination with NaNs, since it may hold the old bytes or the new until the wait.
func (s statement) startCopy() func(*thread) {
	return func(t *thread) {
		size, srcSize := int(t.r[s.operands[0]]), int(uint32(t.r[s.operands[1]]))
		from := s.addresses[1].in(t)
		dst := t.access(sharedSpace, s.addresses[0].in(t), size)
		src := t.spaces[globalSpace].Bytes(from, srcSize)
		if len(src) != srcSize || srcSize > size || from%uint64(size) != 0 {
			t.state, t.fault = done, fmt.Errorf("ptx: a bad access of %d bytes at %#x", srcSize, from)
		}
		for i := range dst {
			dst[i] = 0xFF
		}
		t.copies = append(t.copies, pendingCopy{dst, src, t.batches})
	}
}

func (t *thread) endBatch() { t.batches++ }

// awaitAllBut lands this thread's copies, but for its latest batches.
func (t *thread) awaitAllBut(batches int) {
	for len(t.copies) > 0 && t.copies[0].batch < t.batches-batches {
		c := t.copies[0]
		clear(c.dst[copy(c.dst, c.src):])
		t.copies = t.copies[1:]
	}
}
