package kernels

import (
	"testing"

	"github.com/half/half/gpu/internal/tools"
)

func TestPTXIsUpToDate(t *testing.T) { tools.CheckGenerated(t, "kernels.go", PTX) }

func TestEveryGenerationAcceptsThePTX(t *testing.T) {
	tools.CheckAssembles(t, "kernels.ptx", "75", "80", "86", "89", "90", "100", "120")
}
