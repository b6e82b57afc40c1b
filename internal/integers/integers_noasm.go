//go:build purego || !(amd64 || arm64)

package integers

func widenVectors[T Integer]([]float32, []T, float32) (done int) { return 0 }

func narrowVectors[T Integer]([]T, []float32, float32) (done int) { return 0 }
