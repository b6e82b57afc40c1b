// Package tools finds the programs and files that tests need.
package tools

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

// Need skips the test after an error, and says what to install. Under `make test-gpu` it fails.
func Need(t *testing.T, err error, remedy string) {
	t.Helper()
	if err == nil {
		return
	}
	if os.Getenv("HALF_NEED_TOOLS") != "" {
		t.Fatalf("%v: %s", err, remedy)
	}
	t.Skipf("%v: %s", err, remedy)
}

// Program returns the path of one that a Debian package of the same name has.
func Program(t *testing.T, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	Need(t, err, "apt-get install "+name)
	return path
}

// File returns the path, if it exists.
func File(t *testing.T, path, remedy string) string {
	t.Helper()
	_, err := os.Stat(path)
	Need(t, err, remedy)
	return path
}

// Toolkit returns the path of a part of NVIDIA's toolkit, as conda lays it out.
func Toolkit(t *testing.T, part string) string {
	t.Helper()
	return File(t, filepath.Join(os.Getenv("HALF_CUDA"), part),
		"`make test-gpu` installs NVIDIA's headers and ptxas, and names their folder in HALF_CUDA")
}

// The parts of the Toolkit.
const (
	Headers   = "targets/x86_64-linux/include"
	Stubs     = "targets/x86_64-linux/lib/stubs"
	Assembler = "bin/ptxas"
)

// Run returns a command's output, and stops the test if it fails.
func Run(t *testing.T, cmd *exec.Cmd) string {
	t.Helper()
	out, err := cmd.CombinedOutput()
	require.NoError(t, err, "%s", out)
	return string(out)
}
