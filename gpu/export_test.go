package gpu

import "testing"

// UseSmallLimits has small inputs take the paths of huge ones.
func UseSmallLimits(t *testing.T) {
	oldLen, oldScratch, oldStage, oldInputs := launchLen, mostScratch, stageSize, unpackedFrom
	t.Cleanup(func() { launchLen, mostScratch, stageSize, unpackedFrom = oldLen, oldScratch, oldStage, oldInputs })
	launchLen, mostScratch, stageSize, unpackedFrom = 800, 540, 400, 3
	oldGroups := mostGroups
	t.Cleanup(func() { mostGroups = oldGroups })
	mostGroups = 2
}
