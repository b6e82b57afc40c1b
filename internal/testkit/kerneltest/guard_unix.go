//go:build unix

package kerneltest

import (
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"
)

func guarded(tb testing.TB, size int) []byte {
	tb.Helper()
	page := os.Getpagesize()
	size = (size + page - 1) / page * page
	mapping, err := unix.Mmap(-1, 0, size+2*page, unix.PROT_NONE, unix.MAP_ANON|unix.MAP_PRIVATE)
	require.NoError(tb, err)
	tb.Cleanup(func() { require.NoError(tb, unix.Munmap(mapping)) })
	memory := mapping[page : page+size : page+size]
	require.NoError(tb, unix.Mprotect(memory, unix.PROT_READ|unix.PROT_WRITE))
	return memory
}
