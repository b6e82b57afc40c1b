package isa

import (
	"encoding/binary"
	"fmt"
	"go/constant"
	"go/token"
	"go/types"
	"os/exec"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// evaluate takes a constant expression, which the assembler reads as Go does.
func evaluate(t *testing.T, expression string) uint64 {
	result, err := types.Eval(token.NewFileSet(), nil, token.NoPos, expression)
	require.NoError(t, err)
	value, _ := constant.Uint64Val(result.Value)
	return value
}

func TestNEONEncodings(t *testing.T) {
	assembler, err := exec.LookPath("llvm-mc")
	if err != nil {
		t.Skip("needs llvm-mc")
	}
	macros := regexp.MustCompile(`(?m)^#define (\w+)\(.*?\) WORD \$(.*) // (.*?)\r?$`).FindAllStringSubmatch(NEONHeader, -1)
	require.Len(t, macros, strings.Count(NEONHeader, "WORD"))

	// Between them the two sets turn every bit of a register number on and off.
	for _, operands := range []map[string]int{
		{"d": 21, "n": 10, "m": 27, "t": 21, "u": 10, "p": 21, "r": 10, "shift": 7, "lane": 1, "offset": 48, "step": 32},
		{"d": 10, "n": 21, "m": 4, "t": 10, "u": 21, "p": 10, "r": 21, "shift": 2, "lane": 2, "offset": 192, "step": 16},
	} {
		var values []string
		for name, value := range operands {
			values = append(values, "("+name+")", strconv.Itoa(value))
			for plus, suffix := range []string{"", "+1", "+2", "+3"} {
				values = append(values, "<"+name+suffix+">", strconv.Itoa(value+plus))
			}
		}
		fill := strings.NewReplacer(values...).Replace
		var program strings.Builder
		for _, m := range macros {
			program.WriteString(fill(m[3]) + "\n")
		}
		command := exec.Command(assembler, "-triple=aarch64", "-mattr=+fullfp16,+fp16fml", "-show-encoding")
		command.Stdin = strings.NewReader(program.String())
		listing, err := command.CombinedOutput()
		require.NoError(t, err, "%s", listing)
		encodings := regexp.MustCompile(`encoding: (.*)`).FindAllStringSubmatch(string(listing), -1)
		require.Len(t, encodings, len(macros))

		for i, m := range macros {
			var b [4]byte
			_, err := fmt.Sscanf(encodings[i][1], "[%v,%v,%v,%v]", &b[0], &b[1], &b[2], &b[3])
			require.NoError(t, err)
			require.Equal(t, uint64(binary.LittleEndian.Uint32(b[:])), evaluate(t, fill(m[2])), m[1])
		}
	}
}
