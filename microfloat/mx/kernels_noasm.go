//go:build purego || !(amd64 || arm64)

package mx

func (*scaler) scaleVectors(_ []byte, _, _ []float32) (blocks int, isAnyBlank bool) { return 0, false }

func (*search) improveVectors(_ []byte, _, _ []float32) (blocks int) { return 0 }
