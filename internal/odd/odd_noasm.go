//go:build purego || !(amd64 || arm64)

package odd

func narrowVectors([]float32, []float64) (done int) { return 0 }
