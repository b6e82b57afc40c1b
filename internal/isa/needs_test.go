package isa

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A CPU with every feature runs a kernel that uses more than it declares. So these
// tests read each kernel's needs off its instructions, on any CPU.

// undeclarable stands for an extension that no kernel may use, since isa does not detect it.
const undeclarable Features = 1 << 7

// extensions has the instructions that Go's assembler knows beyond AVX2 and AVX-512's F, BW, DQ and VL.
var extensions = map[*regexp.Regexp]Features{
	regexp.MustCompile(`^(VPERM([IT]2)?B|VPMULTISHIFTQB)\b`):              AVX512 | VBMI,
	regexp.MustCompile(`^(VPSH[LR]DV?[WDQ]|VP(COMPRESS|EXPAND)[BW])\b`):   AVX512 | VBMI, // VBMI2
	regexp.MustCompile(`^(BZHI|MULX|PDEP|PEXT|RORX|S[AH][LR]X)[LQ]\b`):    AVX512,        // BMI2
	regexp.MustCompile(`^(ANDN|BEXTR|BLS(I|MSK|R)|[LT]ZCNT)[WLQ]\b`):      undeclarable,
	regexp.MustCompile(`^(VPDP|VP4DP|V4F|VPMADD52|VPOPCNT|VPSHUFBITQMB)`): undeclarable,
	regexp.MustCompile(`^(VGF2P8|VAES|VPCLMUL|VPCONFLICT|VPLZCNT)`):       undeclarable,
	regexp.MustCompile(`^(VPBROADCASTM|VEXP2|VR(CP|SQRT)28|V\w+ERPF)`):    undeclarable,
}

// rawOpcodes has the instructions that avx512.h spells in bytes, by opcode map, prefix and opcode.
var rawOpcodes = map[[3]byte]Features{
	{2, 1, 0xb8}: AVX512,        // VFMADD231PS
	{2, 2, 0x52}: AVX512 | BF16, // VDPBF16PS
	{2, 3, 0x72}: AVX512 | BF16, // VCVTNE2PS2BF16
}

// needsOf returns what instruction i needs beyond AVX2.
func (f *function) needsOf(i int) Features {
	const evexPrefix = 0x62
	in := f.instructions[i]
	code := f.code[in.pc:]
	switch {
	case in.op == "WORD" && i > 0 && f.instructions[i-1].op == "LONG":
		return None // It is the end of the instruction before.
	case slices.Contains([]string{"BYTE", "WORD", "LONG", "QUAD"}, in.op):
		needs, isKnown := rawOpcodes[[3]byte{code[1] & 7, code[2] & 3, code[4]}]
		if code[0] != evexPrefix || !isKnown {
			return undeclarable
		}
		return needs
	}
	for names, needs := range extensions {
		if names.MatchString(in.op) {
			return needs
		}
	}
	if code[0] == evexPrefix || in.op[0] == 'K' {
		return AVX512
	}
	return None
}

// guardAt returns the features that an IF_HAS or a NEEDS tests for, if one starts at instruction i.
func (f *function) guardAt(i int) (declared Features, isGuard bool) {
	if !strings.Contains(f.instructions[i].operands, "missingFeatures(SB)") {
		return None, false
	}
	mask, _, _ := strings.Cut(f.instructions[i+1].operands, ",")
	bits, _ := strconv.Atoi(strings.TrimPrefix(mask, "$"))
	return Features(bits), true
}

// A needsCheck follows jumps and calls from one function to another.
type needsCheck struct {
	t         *testing.T
	functions map[string]*function
	isReached map[string]bool
}

// unguardedNeeds returns what a function needs that it does not test for itself.
func (c *needsCheck) unguardedNeeds(name string, from int) (needs Features) {
	f := c.functions[name]
	for i := from; i < len(f.instructions); i++ {
		declared, isGuard := f.guardAt(i)
		switch {
		case !isGuard:
			needs |= f.needsOf(i) | c.needsOfTarget(name, i)
		case f.instructions[i+3].op == "UD2":
			c.requireDeclared(name, declared, c.unguardedNeeds(name, i+4))
			return needs
		default:
			i += 3
			c.requireDeclared(name, declared, c.needsOfTarget(name, i))
		}
	}
	return needs
}

// needsOfTarget is None unless instruction i leaves for another function.
func (c *needsCheck) needsOfTarget(name string, i int) Features {
	in := c.functions[name].instructions[i]
	target, leaves := strings.CutSuffix(in.operands, "(SB)")
	if !leaves || in.op != "JMP" && in.op != "CALL" || strings.HasPrefix(target, "runtime.") {
		return None
	}
	pkg, _, _ := strings.Cut(name, " ")
	target = pkg + " " + strings.TrimSuffix(target, "<>")
	require.Contains(c.t, c.functions, target)
	c.isReached[target] = true
	return c.unguardedNeeds(target, 0)
}

// requireDeclared wants no more than is used, too: that would keep a kernel from CPUs that can run it.
func (c *needsCheck) requireDeclared(name string, declared, used Features) {
	assert.Equal(c.t, fmt.Sprintf("%08b", used), fmt.Sprintf("%08b", declared), "the features that %s declares", name)
}

func TestKernelsNeedWhatTheyDeclare(t *testing.T) {
	c := needsCheck{t, listing(t), map[string]bool{}}
	needs := map[string]Features{}
	for name := range c.functions {
		needs[name] = c.unguardedNeeds(name, 0)
	}
	wide := 0
	for name, unguarded := range needs {
		if c.isReached[name] {
			wide += int(min(unguarded, 1))
		} else {
			c.requireDeclared(name, None, unguarded)
		}
	}
	assert.Greater(t, wide, 50)
}
