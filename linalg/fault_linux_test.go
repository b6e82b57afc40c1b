package linalg

import (
	"os"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/half/half"
)

func TestFaultInAWorkerReachesTheCaller(t *testing.T) {
	if testing.Short() {
		t.Skip("not for emulators")
	}
	const rows, cols = 4096, 2048
	file, err := os.Create(filepath.Join(t.TempDir(), "weights"))
	require.NoError(t, err)
	defer file.Close() //nolint:errcheck // nothing is written
	mapped, err := unix.Mmap(int(file.Fd()), 0, 2*rows*cols, unix.PROT_READ, unix.MAP_PRIVATE)
	require.NoError(t, err)
	defer unix.Munmap(mapped) //nolint:errcheck // the range is valid
	weights, err := half.ViewAs[bf16](mapped)
	require.NoError(t, err)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(4))
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	w, x, y := NewMatrix(rows, cols, weights), make([]float32, cols), make([]float32, rows)
	// The caller takes the first region, so it is mostly a helper that meets the end.
	require.NoError(t, file.Truncate(int64(len(mapped))*3/8))
	for range 20 {
		func() {
			defer func() { require.Implements(t, (*interface{ Addr() uintptr })(nil), recover()) }()
			w.MulVec(y, x)
		}()
	}
	require.NoError(t, file.Truncate(int64(len(mapped))))
	require.NotPanics(t, func() { w.MulVec(y, x) })
}
