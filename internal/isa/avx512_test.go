package isa

import (
	"encoding/binary"
	"fmt"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestBF16Encodings(t *testing.T) {
	assembler, err := exec.LookPath("llvm-mc")
	if err != nil {
		t.Skip("needs llvm-mc")
	}
	evex := regexp.MustCompile(`#define EVEX\(.*?\) LONG \$(.*); WORD \$(.*)`).FindStringSubmatch(AVX512Header)
	macros := regexp.MustCompile(`EVEX\((\d), (\w+), m, n, d\) // (.*)`).FindAllStringSubmatch(AVX512Header, -1)
	require.Len(t, macros, 3)
	for _, macro := range macros {
		// Between them the two sets turn every bit of a register number on and off.
		for _, r := range [][3]string{{"21", "10", "27"}, {"10", "21", "4"}} {
			fill := strings.NewReplacer("(prefix)", macro[1], "(opcode)", macro[2],
				"(m)", r[0], "(n)", r[1], "(d)", r[2], "<m>", r[0], "<n>", r[1], "<d>", r[2]).Replace
			command := exec.Command(assembler, "-triple=x86_64", "-show-encoding")
			command.Stdin = strings.NewReader(fill(macro[3]))
			listing, err := command.CombinedOutput()
			require.NoError(t, err, "%s", listing)
			code := binary.LittleEndian.AppendUint64(nil, evaluate(t, fill(evex[2]))<<32|evaluate(t, fill(evex[1])))[:6]
			require.Contains(t, string(listing), strings.ReplaceAll(fmt.Sprintf("[% #x]", code), " ", ","), macro[3])
		}
	}
}
