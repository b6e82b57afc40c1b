package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

// program is the built command, after the emulator that HALF_EXEC names, if any.
var program []string

func TestMain(m *testing.M) {
	dir := fixture.Must(os.MkdirTemp("", "half"))
	defer func() { _ = os.RemoveAll(dir) }()
	program = append(strings.Fields(os.Getenv("HALF_EXEC")), filepath.Join(dir, "half.exe"))
	build := exec.Command("go", "build", "-buildvcs=false", "-o", program[len(program)-1], ".")
	build.Env = append(os.Environ(), "GOARCH="+runtime.GOARCH, "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		panic(fmt.Sprint(err, string(output)))
	}
	m.Run()
}

func commandFor(args ...string) *exec.Cmd {
	return exec.Command(program[0], append(program[1:len(program):len(program)], args...)...)
}

// finish runs c and checks its exit status. It returns standard output after a
// success and standard error otherwise, having checked that the other has
// nothing but a line for each of the notices.
func finish(t *testing.T, status int, c *exec.Cmd, notices ...string) string {
	t.Helper()
	var stdout, stderr bytes.Buffer
	c.Stdout, c.Stderr = &stdout, &stderr
	if err := c.Run(); errors.Is(err, syscall.ENOEXEC) {
		t.Skip("set HALF_EXEC to the emulator")
	}
	require.Equal(t, status, c.ProcessState.ExitCode(), "%v: %s", c.Args, &stderr)
	if status != 0 && (status != 1 || !slices.Contains(c.Args, "diff")) {
		stdout, stderr = stderr, stdout
	}
	require.Len(t, squeezed(stderr.String()), len(notices), stderr.String())
	for _, notice := range notices {
		require.Contains(t, stderr.String(), notice)
	}
	return stdout.String()
}

func invoke(t *testing.T, status int, args ...string) string {
	t.Helper()
	return finish(t, status, commandFor(args...))
}

func tensor[T st.Scalar](name string, values ...T) st.Tensor {
	return fixture.Must(st.NewTensor(name, []int{len(values)}, values))
}

func coded(name string, dtype st.DType, codes ...byte) st.Tensor {
	return st.Tensor{Info: st.Info{Name: name, DType: dtype, Shape: []int{len(codes)}}, Data: codes}
}

var metadata = map[string]string{"format": "pt"}

// saved moves the test into an empty folder, and saves the tensors there as "in".
func saved(t *testing.T, tensors ...st.Tensor) {
	t.Chdir(t.TempDir())
	require.NoError(t, st.Save("in", tensors, metadata))
}

// squeezed returns lines with single spaces between their words.
func squeezed(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.Join(strings.Fields(line), " "))
	}
	return lines
}

func TestHelp(t *testing.T) {
	assert.Equal(t, overview, invoke(t, 2))
	assert.Equal(t, overview, invoke(t, 0, "--help"))
	assert.Contains(t, invoke(t, 0, "help", "convert"), "-saturate\n")
	for name := range commands {
		assert.Contains(t, invoke(t, 0, name, "-h"), "Usage: half "+name)
	}
}

func TestUsageErrors(t *testing.T) {
	for args, message := range map[string]string{
		"frobnicate":                   `unknown command "frobnicate"`,
		"convert a b":                  "-to is required",
		"convert -to bf16 a":           "two paths",
		"convert -to fp8 a b":          "choose bf16, f16",
		"convert -to f64 a b":          "choose bf16, f16",
		"convert -to f16 -round x a b": "choose nearest-even",
		"convert -to f16 -keep [ a b":  "syntax error in pattern",
		"inspect -nope a":              "not defined: -nope",
		"inspect a b":                  "one file",
		"quantize a b":                 "-to is required",
		"quantize -to int4 a b":        "choose fp8, fp8-block",
		"dequantize -to f8_e4m3 a b":   "choose bf16, f16 or f32",
		"diff a":                       "two paths",
		"diff -tolerance -1 a b":       "0 or more",
		"diff absent absent":           "absent",
		"explain -1,5":                 "it has a comma",
		"explain":                      "give a number",
		"explain 0,1":                  "not a number",
		"explain 0x3c00":               "half explain f16 0x3c00",
		"explain e4m3 38":              "E4M3FN, E4M3IEEE",
		"explain f16 0x13c00":          "not a pattern of 16 bits",
		"explain f16 -1":               "not a pattern of 16 bits",
	} {
		assert.Contains(t, invoke(t, 2, strings.Fields(args)...), message)
	}
}

func TestSpellings(t *testing.T) {
	for dtype, spellings := range map[st.DType]string{
		st.F16: "f16 FP16 float16 Half torch.float16", st.BF16: "BF16 bfloat16", st.F32: "f32 fp32 Float32",
		st.F8E4M3: "F8_E4M3 fp8-e4m3 e4m3 E4M3FN torch.float8_e4m3fn", st.F8E5M2: "f8_e5m2 float8_e5m2 e5m2",
	} {
		for name := range strings.FieldsSeq(spellings) {
			var o options
			require.NoError(t, o.setTarget(name))
			assert.Equal(t, string(dtype), o.to.DType)
		}
	}
}

func TestExplainTakesANegativeNaN(t *testing.T) {
	assert.Contains(t, invoke(t, 0, "explain", "-nan"), "0xfe00")
	assert.Contains(t, invoke(t, 0, "explain", "NaN"), "0x7e00")
}
