package kernels

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu/internal/tools"
)

func TestPTXIsUpToDate(t *testing.T) {
	text, err := os.ReadFile("kernels.go")
	require.NoError(t, err)
	command := strings.Fields(regexp.MustCompile(`//go:generate (.*) -o `).FindStringSubmatch(string(text))[1])
	made := tools.Run(t, exec.Command(tools.Program(t, command[0]), append(command[1:], "-o", "-", "kernels.cl")...))
	assert.True(t, made == PTX, "run go generate")
}

func TestEveryGenerationAcceptsThePTX(t *testing.T) {
	ptxas := tools.Toolkit(t, tools.Assembler)
	for _, generation := range []string{"75", "80", "86", "89", "90", "100", "120"} {
		t.Run(generation, func(t *testing.T) {
			t.Parallel()
			assert.Empty(t, tools.Run(t, exec.Command(ptxas, "-arch=sm_"+generation, "-o",
				filepath.Join(t.TempDir(), "cubin"), "kernels.ptx")))
		})
	}
}
