// Package ptx interprets the small part of NVIDIA's PTX that the kernels compile to, for
// tests. It refuses any instruction that it does not know, and checks bounds and alignment.
// The threads of a warp meet at mma and ldmatrix, and a copy lands only when it is awaited.
package ptx

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
)

// Kernel is a parsed entry point.
type Kernel struct {
	Params []int // sizes, in bytes

	code       []instruction
	slots      map[string]int // of registers, constants and symbols
	initial    []uint64       // by slot
	sharedSize int
}

type instruction struct {
	text   string
	guard  int    // a slot
	unless uint64 // the guard's value that skips it
	run    func(*thread)
	inWarp func(*warp) // This is in place of run, for what 32 threads do together.
	ran    bool
}

// Every kernel has these slots.
const (
	slotTrue = iota
	slotThread
	slotGroup
)

// unset is what a register holds before it is written.
const unset = 0xDEADBEEF

var (
	comment  = regexp.MustCompile(`//.*`)
	entry    = regexp.MustCompile(`(?s)\.entry (\w+)\((.*?)\).*?\{(.*?)\n\}`)
	param    = regexp.MustCompile(`\.param (?:\.align \d+ )?\.[buf](\d+) (\w+)(?:\[(\d+)\])?`)
	shared   = regexp.MustCompile(`^\.shared \.align (\d+) \.b8 (\w+)\[(\d+)\]$`)
	extern   = regexp.MustCompile(`\.extern \.shared \.align \d+ \.b8 (\w+)\[\]`)
	label    = regexp.MustCompile(`(?m)^(\$\w+):`)
	register = regexp.MustCompile(`^%(p|rs|r|rd|f)\d+$`)
)

// Parse returns a module's kernels by name.
func Parse(text string) (map[string]*Kernel, error) {
	kernels := map[string]*Kernel{}
	array := extern.FindStringSubmatch(text)
	for _, m := range entry.FindAllStringSubmatch(comment.ReplaceAllString(text, ""), -1) {
		k := &Kernel{slots: map[string]int{"%tid.x": slotThread, "%ctaid.x": slotGroup},
			initial: []uint64{slotTrue: 1, slotGroup: 0}}
		for i, p := range param.FindAllStringSubmatch(m[2], -1) {
			k.define(p[2], addressOf(i))
			k.Params = append(k.Params, number(p[1])/8*max(number(p[3]), 1))
		}
		for statement := range strings.SplitSeq(label.ReplaceAllString(m[3], "$1:;"), ";") {
			k.add(strings.Join(strings.Fields(statement), " "))
		}
		if array != nil {
			k.define(array[1], uint64(k.sharedSize)) // The launch gives its size.
		}
		for i := range k.code {
			if !k.decode(&k.code[i]) {
				return nil, fmt.Errorf("ptx: %s: unknown instruction %q", m[1], k.code[i].text)
			}
		}
		kernels[m[1]] = k
	}
	return kernels, nil
}

func (k *Kernel) add(statement string) {
	switch array := shared.FindStringSubmatch(statement); {
	case statement == "" || strings.HasPrefix(statement, ".reg ") || strings.HasPrefix(statement, ".pragma "):
	case array != nil:
		k.sharedSize += -k.sharedSize & (number(array[1]) - 1)
		k.define(array[2], uint64(k.sharedSize))
		k.sharedSize += number(array[3])
	case strings.HasSuffix(statement, ":"):
		k.define(statement[:len(statement)-1], uint64(len(k.code)))
	default:
		k.code = append(k.code, instruction{text: statement})
	}
}

// number gives 0 for a part that is absent.
func number(s string) int {
	n, _ := strconv.Atoi(s)
	return n
}

func (k *Kernel) define(name string, value uint64) {
	k.slots[name], k.initial = len(k.initial), append(k.initial, value)
}

// slot returns -1 for an unknown operand.
func (k *Kernel) slot(operand string) int {
	if _, known := k.slots[operand]; !known {
		n, err := strconv.ParseInt(strings.Replace(operand, "0f", "0x", 1), 0, 64)
		switch {
		case err == nil:
			k.define(operand, uint64(n))
		case register.MatchString(operand):
			k.define(operand, unset)
		default:
			return -1
		}
	}
	return k.slots[operand]
}
