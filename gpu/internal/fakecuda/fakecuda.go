//go:build linux && (amd64 || arm64)

// Package fakecuda stands in for NVIDIA's driver and cuBLAS, in tests. It interprets
// the PTX, and puts all work off until something waits for it, so that a missing wait shows.
package fakecuda

import (
	_ "embed" // for the C half
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/ebitengine/purego"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/half/half/gpu/internal/ptx"
	"github.com/half/half/gpu/internal/tools"
)

//go:embed testdata/fake.c
var source string

// Driver is one test's GPU. Its fields are for when no call is under way.
type Driver struct {
	// Fail, if set, may give a call a status other than 0, in place of making it.
	Fail func(call string) (status uintptr)
	// Drop, if set, may have a call succeed without doing anything.
	Drop func(call string) bool
	// Calls counts them by symbol.
	Calls map[string]int
	// Generation is the major number of the compute capability. Tensor cores take 8.
	Generation int32
	// Edit, if set, changes each module's PTX as it is loaded.
	Edit func(ptx string) string
	// Launches counts them by kernel.
	Launches map[string]int
	// Capacity, Used and Peak are bytes of device memory.
	Capacity, Used, Peak int

	t        *testing.T
	memory   ptx.Memory
	live     map[word]string // what each handle is, and so what has leaked
	handles  word
	contexts int
	fault    word // lasts, as a real one does

	pinned    map[word][]byte
	modules   map[word]module
	functions map[word]*function
	streams   map[word][]func() error
	blas      map[word]*blasHandle
}

var (
	mu      sync.Mutex
	current *Driver

	// modules has each text that was loaded, and so keeps its coverage from test to test.
	modules = map[string]module{}
)

type module map[string]*ptx.Kernel

// Kernels returns those of a module that has been loaded.
func Kernels(text string) map[string]*ptx.Kernel { return modules[text] }

// Install gives the process a new GPU, without tensor cores, and fails the test if anything leaks.
// The loader hands out a library that is already loaded under the name it is asked for.
func Install(t *testing.T) *Driver {
	gcc, headers := tools.Program(t, "gcc"), tools.Toolkit(t, tools.Headers)
	if current == nil {
		load(t, gcc, headers)
	}
	d := &Driver{
		t: t, Calls: map[string]int{}, Capacity: 1 << 30, live: map[word]string{}, pinned: map[word][]byte{},
		Generation: 7, Launches: map[string]int{}, modules: map[word]module{},
		functions: map[word]*function{}, streams: map[word][]func() error{0: nil}, blas: map[word]*blasHandle{},
	}
	current = d
	t.Cleanup(func() {
		assert.Empty(t, d.live, "leaked")
		assert.Zero(t, d.contexts, "contexts retained")
	})
	return d
}

// load builds a library that has everything, and under cuBLAS's name an empty one that needs it.
func load(t *testing.T, gcc, headers string) {
	folder := t.TempDir()
	build := func(name, text string, more ...string) uintptr {
		path := filepath.Join(folder, name)
		cmd := exec.Command(gcc, append([]string{"-shared", "-fPIC", "-Wall", "-Werror", "-I", headers, "-o",
			path, "-Wl,--no-as-needed,-soname," + name, "-xc", "-"}, more...)...)
		cmd.Stdin = strings.NewReader(text)
		tools.Run(t, cmd)
		library, err := purego.Dlopen(path, purego.RTLD_NOW)
		require.NoError(t, err)
		return library
	}
	var connect func(uintptr)
	purego.RegisterLibFunc(&connect, build("libcuda.so.1", source), "fakeConnect")
	build("libcublas.so.13", "", "-L", folder, "-l:libcuda.so.1")
	connect(purego.NewCallback(func(name *byte, args *[16]word) uintptr {
		runtime.Gosched() // so that a goroutine that is not locked changes threads
		mu.Lock()
		defer mu.Unlock()
		return uintptr(current.call(unix.BytePtrToString(name), args))
	}))
}
