package ptx

import (
	"math"
	"math/bits"
	"strings"

	"github.com/half/half"
)

// A scalar is the type that ends an instruction's name.
type scalar struct {
	bits              uint
	isSigned, isFloat bool
}

var scalars = map[string]scalar{
	"pred": {bits: 1}, "u8": {bits: 8}, "f32": {bits: 32, isFloat: true},
	"f16": {bits: 16, isFloat: true}, "bf16x2": {bits: 32, isFloat: true},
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

// operation returns nil if it is unknown, and otherwise also the bits in its result.
func (s statement) operation() (f operation, out uint) {
	to, isConversion := strings.CutPrefix(s.name, "cvt.")
	switch {
	case s.of.isFloat:
		return floatOperations[s.name+"."+s.typeName], 32
	case isConversion && scalars[to].isFloat:
		return nil, 0
	case isConversion:
		return move, scalars[to].bits
	case s.name == "mul.wide":
		return integerOperation("mul.lo", s.of), 2 * s.of.bits
	}
	return integerOperation(s.name, s.of), s.of.bits
}

func (s statement) arithmetic() func(*thread) {
	f, out := s.operation()
	if f == nil || out == 0 {
		return nil
	}
	in := s.of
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
		"neg":    func(a, _, _ uint64) uint64 { return -a },
		"mul.lo": func(a, b, _ uint64) uint64 { return a * b },
		"mad.lo": func(a, b, c uint64) uint64 { return a*b + c },
		"min":    func(a, b, _ uint64) uint64 { return min(a^flip, b^flip) ^ flip },
		"max":    func(a, b, _ uint64) uint64 { return max(a^flip, b^flip) ^ flip },
		"div":    unsigned(of, func(a, b, _ uint64) uint64 { return a / b }),

		"and":  func(a, b, _ uint64) uint64 { return a & b },
		"or":   func(a, b, _ uint64) uint64 { return a | b },
		"xor":  func(a, b, _ uint64) uint64 { return a ^ b },
		"prmt": pickBytes,
		"not":  func(a, _, _ uint64) uint64 { return ^a },
		"clz":  func(a, _, _ uint64) uint64 { return uint64(int(of.bits) - bits.Len64(a)) },
		"bfe":  unsigned(of, func(a, b, c uint64) uint64 { return a >> uint8(b) & (1<<uint8(c) - 1) }),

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

// pickBytes gives a byte of b:a for each nibble of picks, or with its top bit, copies of that byte's sign.
func pickBytes(a, b, picks uint64) (result uint64) {
	for i := range 4 {
		pick := picks >> (4 * i)
		picked := uint8((b<<32 | a) >> (pick & 7 * 8))
		if pick&8 != 0 {
			picked = uint8(int8(picked) >> 7)
		}
		result |= uint64(picked) << (8 * i)
	}
	return result
}

// floatOperations round through float64, which has enough bits that rounding twice does no harm.
var floatOperations = map[string]operation{
	"mov.f32": move, "selp.f32": choose, "fma.rn.f32": fma, "fma.rn.bf16x2": fmaOfPairs,

	"add.rn.f32":   func(a, b, _ uint64) uint64 { return round(float(a) + float(b)) },
	"sub.rn.f32":   func(a, b, _ uint64) uint64 { return round(float(a) - float(b)) },
	"mul.rn.f32":   func(a, b, _ uint64) uint64 { return round(float(a) * float(b)) },
	"setp.eq.f32":  func(a, b, _ uint64) uint64 { return bit(float(a) == float(b)) },
	"setp.neu.f32": func(a, b, _ uint64) uint64 { return bit(float(a) != float(b)) },
	"setp.nan.f32": func(a, b, _ uint64) uint64 { return bit(math.IsNaN(float(a)) || math.IsNaN(float(b))) },

	"cvt.f32.f16":     func(a, _, _ uint64) uint64 { return round(ofHalf(a)) },
	"cvt.rn.f16.f32":  func(a, _, _ uint64) uint64 { return narrow[half.Half](float(a)) },
	"cvt.rn.bf16.f32": func(a, _, _ uint64) uint64 { return narrow[half.BF16](float(a)) },
}

func ofHalf(b uint64) float64 { return float64(half.FromBits(uint16(b)).Float32()) }
func ofBF16(b uint64) float64 { return float(b << 16) }

// narrow makes 7FFF of every NaN, as the hardware does.
func narrow[T half.Any16](x float64) uint64 {
	if math.IsNaN(x) {
		return 0x7FFF
	}
	return uint64(half.From[T](x, half.Rounding{}).Bits())
}

func fmaOfPairs(a, b, c uint64) uint64 {
	low := narrow[half.BF16](sumToOdd(ofBF16(a)*ofBF16(b), ofBF16(c)))
	high := narrow[half.BF16](sumToOdd(ofBF16(a>>16)*ofBF16(b>>16), ofBF16(c>>16)))
	return low | high<<16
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

func fma(a, b, c uint64) uint64 { return round(sumToOdd(float(a)*float(b), float(c))) }

// sumToOdd rounds to odd, so that rounding again does no harm.
func sumToOdd(product, addend float64) float64 {
	sum := product + addend
	taken := sum - product
	if lost := (product - (sum - taken)) + (addend - taken); math.Abs(lost) > 0 && math.Float64bits(sum)&1 == 0 {
		sum = math.Nextafter(sum, math.Copysign(math.Inf(1), lost))
	}
	return sum
}
