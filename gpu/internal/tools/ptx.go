package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

var generate = regexp.MustCompile(`//go:generate -command compile (.*)\n//go:generate compile (.*) -o \S+ (\S+)`)

// CheckGenerated runs the compiler that a file's go:generate lines name, and compares its PTX with the committed one.
func CheckGenerated(t *testing.T, goFile, committed string) {
	text, err := os.ReadFile(goFile)
	require.NoError(t, err)
	parts := generate.FindStringSubmatch(string(text))
	require.NotNil(t, parts)
	command := strings.Fields(strings.Join(parts[1:], " ") + " -o -")
	made := Run(t, exec.Command(Program(t, command[0]), command[1:]...))
	assert.True(t, made == committed, "run go generate")
}

// The portable gemm spills under 100 bytes, as the price of having two groups on a multiprocessor.
var portableGemmSpills = regexp.MustCompile(`.* in function 'gemm', \d\d bytes spill .*\n`)

// CheckAssembles has ptxas take a module for each generation of GPU. A spilled register is a failure.
func CheckAssembles(t *testing.T, module string, generations ...string) {
	ptxas := Toolkit(t, Assembler)
	for _, generation := range generations {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			cubin := filepath.Join(t.TempDir(), "cubin")
			warnings := Run(t, exec.Command(ptxas, "-arch=sm_"+generation, "--warn-on-spills", "-o", cubin, module))
			assert.Empty(t, portableGemmSpills.ReplaceAllString(warnings, ""))
		})
	}
}
