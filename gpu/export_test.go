package gpu

import "testing"

// UseSmallLimits has small inputs take the paths of huge ones.
func UseSmallLimits(t *testing.T) {
	oldLen, oldSums, oldStage := launchLen, mostSums, stageSize
	t.Cleanup(func() { launchLen, mostSums, stageSize = oldLen, oldSums, oldStage })
	launchLen, mostSums, stageSize = 800, 135, 400
}
