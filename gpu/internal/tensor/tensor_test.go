package tensor

import (
	"strings"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/half/half/gpu/internal/ptx"
	"github.com/half/half/gpu/internal/tools"
)

func TestPTXIsUpToDate(t *testing.T) { tools.CheckGenerated(t, "tensor.go", PTX) }

func TestEveryGenerationAcceptsThePTX(t *testing.T) {
	tools.CheckAssembles(t, "tensor.ptx", "80", "86", "89", "90", "100", "120")
}

func TestGoAgreesWithTheModule(t *testing.T) {
	parsed, err := ptx.Parse(PTX)
	require.NoError(t, err)
	require.Len(t, parsed, len(All))
	jobSizes := map[string]uintptr{
		"split": unsafe.Sizeof(Splitting{}), "unpack": unsafe.Sizeof(Unpacking{}),
		"linear": unsafe.Sizeof(Linear{}), "gemm": unsafe.Sizeof(Gemm{}),
	}
	for _, k := range All {
		require.Contains(t, parsed, k.Name)
		job, _, _ := strings.Cut(k.Name, "_")
		assert.Equal(t, []int{8, 8, 8, int(jobSizes[job])}, parsed[k.Name].Params, k.Name)
	}
}
