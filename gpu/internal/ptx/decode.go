package ptx

import (
	"encoding/binary"
	"slices"
	"strings"
)

// A statement is an instruction in parts.
type statement struct {
	name      string // such as ld.global.v4
	typeName  string // such as u32
	of        scalar
	operands  []int // slots, but for the addresses
	addresses []address
}

type address struct {
	base   int // a slot
	offset uint64
}

func (a address) in(t *thread) uint64 { return t.r[a.base] + a.offset }

// decode reports whether it knows the instruction.
func (k *Kernel) decode(in *instruction) bool {
	words := strings.FieldsFunc(in.text, func(r rune) bool { return strings.ContainsRune(" ,{}", r) })
	if guard, found := strings.CutPrefix(words[0], "@"); found {
		guard, isNegated := strings.CutPrefix(guard, "!")
		in.guard, in.unless, words = k.slot(guard), bit(isNegated), words[1:]
	}
	s := statement{name: words[0]}
	if dot := strings.LastIndex(s.name, "."); scalars[s.name[dot+1:]].bits > 0 {
		s.name, s.typeName = s.name[:max(dot, 0)], s.name[dot+1:]
		s.of = scalars[s.typeName]
	}
	for _, word := range words[1:] {
		if word[0] == '[' {
			name, plus, _ := strings.Cut(strings.Trim(word, "[]"), "+")
			s.addresses = append(s.addresses, address{k.slot(name), uint64(number(plus))})
		} else {
			s.operands = append(s.operands, k.slot(word))
		}
	}
	in.run = s.compile()
	in.inWarp = s.compileForWarp()
	if in.inWarp != nil {
		in.run = func(t *thread) { t.state = meeting }
	}
	lacksBase := slices.ContainsFunc(s.addresses, func(a address) bool { return a.base < 0 })
	return in.run != nil && in.guard >= 0 && !lacksBase && !slices.Contains(s.operands, -1)
}

func (s statement) compile() func(*thread) {
	switch v := s.operands; s.name {
	case "ret":
		return func(t *thread) { t.state = done }
	case "bar.sync":
		return func(t *thread) { t.state = waiting }
	case "bra", "bra.uni":
		return func(t *thread) { t.pc = int(t.r[v[0]]) }
	case "ld.param", "ld.param.v2":
		return s.load(paramSpace)
	case "ld.shared", "ld.shared.v4":
		return s.load(sharedSpace)
	case "ld.global", "ld.global.v4", "ld.global.nc", "ld.global.nc.v4", "ld.global.nc.L1::no_allocate.v4":
		return s.load(globalSpace)
	case "st.shared":
		return s.store(sharedSpace)
	case "st.global", "st.global.v4":
		return s.store(globalSpace)
	case "atom.global.min":
		return s.atomicMin()
	case "cp.async.cg.shared.global":
		return s.startCopy()
	case "cp.async.commit_group":
		return (*thread).endBatch
	case "cp.async.wait_group":
		return func(t *thread) { t.awaitAllBut(int(t.r[v[0]])) }
	}
	return s.arithmetic()
}

func (s statement) load(from space) func(*thread) {
	if s.of.isSigned {
		return nil
	}
	size := int(s.of.bits / 8)
	return func(t *thread) {
		b := t.access(from, s.addresses[0].in(t), size*len(s.operands))
		for i, slot := range s.operands {
			var word [8]byte
			copy(word[:size], b[i*size:])
			t.r[slot] = binary.LittleEndian.Uint64(word[:])
		}
	}
}

func (s statement) store(to space) func(*thread) {
	size := int(s.of.bits / 8)
	return func(t *thread) {
		b := t.access(to, s.addresses[0].in(t), size*len(s.operands))
		for i, slot := range s.operands {
			var word [8]byte
			binary.LittleEndian.PutUint64(word[:], t.r[slot])
			copy(b[i*size:], word[:size])
		}
	}
}

func (s statement) atomicMin() func(*thread) {
	if s.of != scalars["u32"] {
		return nil
	}
	return func(t *thread) {
		b := t.access(globalSpace, s.addresses[0].in(t), 4)
		old := binary.LittleEndian.Uint32(b)
		binary.LittleEndian.PutUint32(b, min(old, uint32(t.r[s.operands[1]])))
		t.r[s.operands[0]] = uint64(old)
	}
}
