package main

import (
	"bufio"
	"encoding/binary"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/half/half/internal/testkit/fixture"
)

// sparse saves one F64 tensor of zeros that takes no room on disk.
func sparse(t *testing.T, size int64) {
	t.Chdir(t.TempDir())
	invoke(t, 0, "-h")       // skips the test if the program cannot run here
	rows := max(1, size>>30) // as few rows as a 32-bit host can index
	header := fmt.Sprintf(`{"w.weight":{"dtype":"F64","shape":[%d,%d],"data_offsets":[0,%d]}}`, rows, size/8/rows, size)
	start := append(binary.LittleEndian.AppendUint64(nil, uint64(len(header))), header...)
	require.NoError(t, os.WriteFile("in", start, 0o666))
	require.NoError(t, os.Truncate("in", int64(len(start))+size))
}

func TestConvertStreams(t *testing.T) {
	if testing.Short() {
		t.Skip("an emulator's memory would count too")
	}
	sparse(t, 256<<20)
	for _, args := range []string{"convert -to f8_e5m2 in out", "quantize -to nvfp4 in fp4",
		"quantize -to fp8 in fp8", "dequantize -to f32 fp8 plain", "diff plain fp4"} {
		c := commandFor(strings.Fields(args)...)
		require.NoError(t, c.Run(), args)
		assert.Less(t, int(c.ProcessState.SysUsage().(*syscall.Rusage).Maxrss), 100<<10, "KiB: %s", args)
	}
}

func TestAFailedWriteLeavesNothing(t *testing.T) {
	sparse(t, 8<<20)
	limited := append([]string{"-c", `ulimit -f 64; exec "$@"`, "sh"},
		commandFor("convert", "-to", "f16", "in", "new/out").Args...)
	assert.Contains(t, finish(t, 1, exec.Command("sh", limited...)), "write new/out: file too large")
	assertFiles(t, ".", "in")
}

func TestProgressAndInterruptOnATerminal(t *testing.T) {
	sparse(t, 64<<30)
	screen, err := os.OpenFile("/dev/ptmx", os.O_RDWR|unix.O_NOCTTY, 0)
	if err != nil {
		t.Skip(err)
	}
	defer func() { require.NoError(t, screen.Close()) }()
	require.NoError(t, unix.IoctlSetPointerInt(int(screen.Fd()), unix.TIOCSPTLCK, 0))
	terminal := fixture.Must(os.OpenFile(fmt.Sprint("/dev/pts/",
		fixture.Must(unix.IoctlGetUint32(int(screen.Fd()), unix.TIOCGPTN))), os.O_RDWR|unix.O_NOCTTY, 0))

	c := commandFor("convert", "-to", "f8_e5m2", "in", "out")
	c.Stderr = terminal
	require.NoError(t, c.Start())
	require.NoError(t, terminal.Close())
	shown := bufio.NewReader(screen)
	assert.Contains(t, fixture.Must(shown.ReadString('G')), "0%  512.0 KiB of 64.0 G")
	require.NoError(t, c.Process.Signal(os.Interrupt))
	rest, _ := io.ReadAll(shown) // it ends with an error when the program does
	assert.Error(t, c.Wait())
	assert.Equal(t, 1, c.ProcessState.ExitCode())
	assert.Contains(t, string(rest), "interrupted")
	assertFiles(t, ".", "in")
}
