package ptx

import (
	"math"
	"math/bits"
	"strings"
)

// A scalar is the type that ends an instruction's name.
type scalar struct {
	bits              uint
	isSigned, isFloat bool
}

var scalars = map[string]scalar{
	"pred": {bits: 1}, "u8": {bits: 8}, "f32": {bits: 32, isFloat: true},
	"b16": {bits: 16}, "u16": {bits: 16}, "s16": {bits: 16, isSigned: true},
	"b32": {bits: 32}, "u32": {bits: 32}, "s32": {bits: 32, isSigned: true},
	"b64": {bits: 64}, "u64": {bits: 64}, "s64": {bits: 64, isSigned: true},
}

// extend widens a value of this type to 64 bits.
func (s scalar) extend(v uint64) uint64 {
	spare := (64 - s.bits) & 63
	if s.isSigned {
		return uint64(int64(v<<spare) >> spare)
	}
	return v << spare >> spare
}

// An operation takes extended operands. Its result is cut to size.
type operation func(a, b, c uint64) uint64

func (s statement) arithmetic() func(*thread) {
	name, in, out := s.name, s.of, s.of.bits
	switch {
	case strings.HasPrefix(name, "cvt."):
		to := scalars[name[len("cvt."):]]
		if to.isFloat || in.isFloat {
			return nil
		}
		name, out = "mov", to.bits
	case name == "mul.wide":
		name, out = "mul.lo", 2*out
	}
	f := integerOperation(name, in)
	if in.isFloat {
		f = floatOperations[name]
	}
	if f == nil || out == 0 {
		return nil
	}
	var v [4]int
	copy(v[:], s.operands)
	mask := uint64(1)<<out - 1
	return func(t *thread) {
		r := t.r
		r[v[0]] = f(in.extend(r[v[1]]), in.extend(r[v[2]]), in.extend(r[v[3]])) & mask
	}
}

func integerOperation(name string, of scalar) operation {
	flip := bit(of.isSigned) << 63 // gives signed values the order of unsigned ones
	return map[string]operation{
		"mov": move, "cvta.global": move, "cvta.to.global": move, "selp": choose,

		"add":    func(a, b, _ uint64) uint64 { return a + b },
		"sub":    func(a, b, _ uint64) uint64 { return a - b },
		"mul.lo": func(a, b, _ uint64) uint64 { return a * b },
		"mad.lo": func(a, b, c uint64) uint64 { return a*b + c },
		"min":    func(a, b, _ uint64) uint64 { return min(a^flip, b^flip) ^ flip },
		"max":    func(a, b, _ uint64) uint64 { return max(a^flip, b^flip) ^ flip },
		"div":    unsigned(of, func(a, b, _ uint64) uint64 { return a / b }),

		"and": func(a, b, _ uint64) uint64 { return a & b },
		"or":  func(a, b, _ uint64) uint64 { return a | b },
		"not": func(a, _, _ uint64) uint64 { return ^a },
		"clz": func(a, _, _ uint64) uint64 { return uint64(int(of.bits) - bits.Len64(a)) },
		"bfe": unsigned(of, func(a, b, c uint64) uint64 { return a >> uint8(b) & (1<<uint8(c) - 1) }),

		// A count is 32 bits at any width. Large ones clamp, as Go's do.
		"shl": func(a, b, _ uint64) uint64 { return a << uint32(b) },
		"shr": func(a, b, _ uint64) uint64 {
			if of.isSigned {
				return uint64(int64(a) >> uint32(b))
			}
			return a >> uint32(b)
		},

		"setp.eq": func(a, b, _ uint64) uint64 { return bit(a == b) },
		"setp.ne": func(a, b, _ uint64) uint64 { return bit(a != b) },
		"setp.lt": func(a, b, _ uint64) uint64 { return bit(a^flip < b^flip) },
		"setp.le": func(a, b, _ uint64) uint64 { return bit(a^flip <= b^flip) },
		"setp.gt": func(a, b, _ uint64) uint64 { return bit(a^flip > b^flip) },
		"setp.ge": func(a, b, _ uint64) uint64 { return bit(a^flip >= b^flip) },
	}[name]
}

func unsigned(of scalar, f operation) operation {
	if of.isSigned {
		return nil
	}
	return f
}

var floatOperations = map[string]operation{
	"mov": move, "selp": choose, "fma.rn": fma,

	"mul.rn":   func(a, b, _ uint64) uint64 { return round(float(a) * float(b)) },
	"setp.eq":  func(a, b, _ uint64) uint64 { return bit(float(a) == float(b)) },
	"setp.neu": func(a, b, _ uint64) uint64 { return bit(float(a) != float(b)) },
}

func move(a, _, _ uint64) uint64   { return a }
func choose(a, b, c uint64) uint64 { return a*c + b*(1-c) }
func float(b uint64) float64       { return float64(math.Float32frombits(uint32(b))) }
func round(x float64) uint64       { return uint64(math.Float32bits(float32(x))) }

func bit(b bool) uint64 {
	if b {
		return 1
	}
	return 0
}

// fma rounds its float64 sum to odd, so that rounding again does no harm.
func fma(a, b, c uint64) uint64 {
	product, addend := float(a)*float(b), float(c) // both exact
	sum := product + addend
	taken := sum - product
	if lost := (product - (sum - taken)) + (addend - taken); math.Abs(lost) > 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return round(sum)
}
