package ptx

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
)

// Memory is a list of allocations. An address is one's number from 1, and a 32-bit offset.
type Memory [][]byte

func addressOf(allocation int) uint64 { return uint64(allocation+1) << 32 }

// Alloc returns the address of n bytes of rubbish.
func (m *Memory) Alloc(n int) uint64 {
	*m = append(*m, bytes.Repeat([]byte{0xA5}, n))
	return addressOf(len(*m) - 1)
}

// Free ends an allocation.
func (m Memory) Free(address uint64) { m[address>>32-1] = nil }

// Around returns the allocation that an address is in, and its offset there.
func (m Memory) Around(address uint64) (allocation []byte, offset int) {
	if i, offset := address>>32-1, int(uint32(address)); i < uint64(len(m)) && offset < len(m[i]) {
		return m[i], offset
	}
	return nil, 0
}

// Bytes returns nil if any of the bytes is out of bounds.
func (m Memory) Bytes(address uint64, n int) []byte {
	if allocation, offset := m.Around(address); n <= len(allocation)-offset {
		return allocation[offset:][:n]
	}
	return nil
}

type space uint8

const (
	globalSpace space = iota
	sharedSpace
	paramSpace
)

type state uint8

const (
	running state = iota
	waiting       // at a barrier
	meeting       // its warp
	done
)

type thread struct {
	r      []uint64 // by slot
	pc     int
	state  state
	spaces *[paramSpace + 1]Memory
	fault  error

	copies  []pendingCopy // in the order that they were started
	batches int           // how many have been ended
}

// access stops the thread if the address is bad.
func (t *thread) access(in space, address uint64, n int) []byte {
	if in == sharedSpace {
		address = addressOf(0) + uint64(uint32(address)) // Its addresses may be cut to 32 bits.
	}
	b := t.spaces[in].Bytes(address, n)
	if b == nil || address&uint64(n-1) != 0 {
		t.state, t.fault = done, fmt.Errorf("ptx: a bad access of %d bytes at %#x", n, address)
		return make([]byte, n)
	}
	return b
}

// A Grid is the sizes of a launch.
type Grid struct {
	Groups, Threads int
	Shared          int // bytes, besides the kernel's own arrays
}

// Launch runs each warp alone up to its next barrier, and each thread alone up to where
// its warp meets, so that a missing barrier gives wrong results.
func (k *Kernel) Launch(global Memory, grid Grid, params [][]byte) error {
	threads := make([]thread, grid.Threads)
	// The last group goes first, since the order is not promised.
	for group := grid.Groups - 1; group >= 0; group-- {
		spaces := [...]Memory{globalSpace: global, paramSpace: params}
		spaces[sharedSpace].Alloc(k.sharedSize + grid.Shared)
		for i := range threads {
			t := &threads[i]
			*t = thread{r: append(t.r[:0], k.initial...), spaces: &spaces}
			t.r[slotThread], t.r[slotGroup] = uint64(i), uint64(group)
		}
		for threads[0].state != done {
			if err := k.runToBarrier(threads); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *thread) isWith(other *thread) bool {
	return t.state == other.state && (t.state == done || t.pc == other.pc)
}

func (k *Kernel) runToBarrier(threads []thread) error {
	for lanes := range slices.Chunk(threads, warpSize) {
		if err := k.runWarp(lanes); err != nil {
			return err
		}
		if !lanes[0].isWith(&threads[0]) {
			return errDisagreement
		}
	}
	return nil
}

var errDisagreement = errors.New("ptx: threads disagree about a barrier, or about where their warp meets")

func (k *Kernel) runWarp(lanes []thread) error {
	for {
		for i := range lanes {
			if err := k.runThread(&lanes[i]); err != nil {
				return err
			}
			if !lanes[i].isWith(&lanes[0]) {
				return errDisagreement
			}
		}
		if lanes[0].state != meeting {
			return nil
		}
		if len(lanes) < warpSize {
			return errDisagreement
		}
		k.code[lanes[0].pc-1].inWarp((*warp)(lanes))
	}
}

func (k *Kernel) runThread(t *thread) error {
	if t.fault == nil {
		t.state = running
	}
	for t.state == running {
		in := &k.code[t.pc]
		t.pc++
		if t.r[in.guard] != in.unless {
			in.ran = true
			in.run(t)
		}
	}
	if t.fault != nil {
		return fmt.Errorf("%w, by %q", t.fault, k.code[t.pc-1].text)
	}
	return nil
}

// Coverage returns the number of instructions, and those that never took effect.
func (k *Kernel) Coverage() (total int, missed []string) {
	for _, in := range k.code {
		if !in.ran {
			missed = append(missed, in.text)
		}
	}
	return len(k.code), missed
}
