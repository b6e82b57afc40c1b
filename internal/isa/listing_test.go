package isa

import (
	"encoding/hex"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// These read the assembler's listing for faults that change no result.

type instruction struct {
	pc           int
	op, operands string
}

type function struct {
	code         []byte
	instructions []instruction
}

// listing returns each amd64 assembly function of the module, by name.
func listing(t *testing.T) map[string]*function {
	if os.Getenv("HALF_LISTING") == "" {
		t.Skip("runs the assembler on the whole module, so make lint runs it")
	}
	build := exec.Command("go", "build", "-asmflags=-S", "../../...")
	build.Env = append(os.Environ(), "GOARCH=amd64", "GOOS=linux")
	text, err := build.CombinedOutput()
	require.NoError(t, err, "%s", text)

	symbol := regexp.MustCompile(`^(\S+) (\S+)`)
	step := regexp.MustCompile(`^\t0x\w+ (\d+) \(.*?\)\t(\S+)\t?(.*)`)
	dump := regexp.MustCompile(`^\t0x\w+((?: [0-9a-f]{2})+)  `)
	functions, f, pkg := map[string]*function{}, new(function), ""
	for line := range strings.Lines(string(text)) {
		if m := step.FindStringSubmatch(line); m != nil {
			pc, _ := strconv.Atoi(m[1])
			if !slices.Contains([]string{"TEXT", "FUNCDATA", "PCDATA", "PCALIGN", "NOP"}, m[2]) {
				f.instructions = append(f.instructions, instruction{pc, m[2], m[3]})
			}
		} else if m := dump.FindStringSubmatch(line); m != nil {
			code, _ := hex.DecodeString(strings.ReplaceAll(m[1], " ", ""))
			f.code = append(f.code, code...)
		} else if m := symbol.FindStringSubmatch(line); m != nil && m[1] == "#" {
			pkg = m[2]
		} else if f = new(function); m != nil && m[2] == "STEXT" {
			functions[pkg+" "+m[1]] = f
		}
	}
	require.Greater(t, len(functions), 50)
	return functions
}

// returnsWithout reports whether a RET can follow instruction i with no op in
// between. A call or a jump to another function leaves the duty to that one.
func (f *function) returnsWithout(op string, i int, seen map[int]bool) bool {
	for ; i < len(f.instructions) && !seen[i]; i++ {
		seen[i] = true
		switch in := f.instructions[i]; {
		case in.op == "RET":
			return true
		case in.op == op || in.op == "UD2" || (in.op == "CALL" || in.op == "JMP") && strings.HasSuffix(in.operands, "(SB)"):
			return false
		case in.op == "JEQ" && op == "SFENCE" && f.instructions[i+1].op == op: // skipped unless the call streams
			return false
		case in.op[0] == 'J':
			pc, _ := strconv.Atoi(in.operands)
			target := slices.IndexFunc(f.instructions, func(to instruction) bool { return to.pc >= pc })
			if f.returnsWithout(op, target, seen) {
				return true
			}
			if in.op == "JMP" {
				return false
			}
		}
	}
	return false
}

func TestAMD64Listing(t *testing.T) {
	wide, narrow := regexp.MustCompile(`\b[YZ]\d`), regexp.MustCompile(`\bX\d`)
	streams := 0
	for name, f := range listing(t) {
		unfenced, dirty := map[int]bool{}, map[int]bool{}
		for i, in := range f.instructions {
			where := fmt.Sprint(name, ": ", in)
			require.False(t, narrow.MatchString(in.operands) && in.op[0] != 'V', "%s is legacy SSE", where)
			if wide.MatchString(in.operands) {
				require.False(t, f.returnsWithout("VZEROUPPER", i, dirty), "%s has no VZEROUPPER", where)
			}
			if strings.HasPrefix(in.op, "VMOVNT") {
				streams++
				require.False(t, f.returnsWithout("SFENCE", i, unfenced), "%s has no SFENCE", where)
			}
		}
	}
	require.Positive(t, streams)
}
