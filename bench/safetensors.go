package main

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"

	peer "github.com/nlpodyssey/safetensors"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	"github.com/half/half/safetensors"
)

// The files are in the page cache. Each side opens the file and gets a tensor's bytes.
func checkpointTable() {
	table("Checkpoints", "ms to open and load")
	dir := fixture.Must(os.MkdirTemp("", "bench"))
	defer func() { check(os.RemoveAll(dir)) }()
	save := func(name string, tensors ...safetensors.Tensor) string {
		path := filepath.Join(dir, name)
		check(safetensors.Save(path, tensors, nil))
		return path
	}
	ours := func(path string, o safetensors.Options) func() {
		return func() {
			f := fixture.Must(safetensors.Open(path, o))
			fixture.Must(f.Load("0"))
			check(f.Close())
		}
	}
	theirs := func(path string) side {
		return side{"nlpodyssey/safetensors", func() {
			fixture.Must(peer.Deserialize(fixture.Must(os.ReadFile(path)))).Tensor("0")
		}}
	}
	if name := "Load 256 MiB of BF16, mapped"; wanted(name) {
		mapped := safetensors.Options{Policy: safetensors.KeepNative, Mmap: true}
		values := fixture.Normal[half.BF16](128<<20, 1)
		large, small := save("large", vector("0", values)), save("small", vector("0", values[:512]))
		row(name, 1e6, ours(large, mapped), side{"the same for 1 KiB", ours(small, mapped)})
		read := safetensors.Options{Policy: safetensors.KeepNative}
		row(strings.Replace(name, "mapped", "read", 1), 1e6, ours(large, read), theirs(large))
	}
	if name := "Load 64 MiB of BF16, widened"; wanted(name) {
		values := fixture.Normal[half.BF16](inMemory, 1)
		widening := ours(save("narrow", vector("0", values)), safetensors.Options{})
		extra := float64(allocatedBy(widening)-4*inMemory) / (1 << 20)
		row(fmt.Sprintf("%s (allocates the result + %.2f MiB)", name, extra), 1e6, widening,
			side{"the same stored as F32", ours(save("wide", vector("0", fixture.As[float32](values))), safetensors.Options{})})
	}
	for _, count := range []int{10_000, 100_000} {
		if name := fmt.Sprintf("Open %d tensors", count); wanted(name) {
			tensors := []safetensors.Tensor{vector("0", []float32{0})}
			for i := range count - 1 {
				name := fmt.Sprintf("model.layers.%d.mlp.down_proj.weight", i)
				tensors = append(tensors, fixture.Must(safetensors.NewTensor(name, []int{2, 2}, make([]float32, 4))))
			}
			path := save("many", tensors...)
			row(name, 1e6, ours(path, safetensors.Options{}), theirs(path))
		}
	}
}

func vector[T safetensors.Scalar](name string, values []T) safetensors.Tensor {
	return fixture.Must(safetensors.NewTensor(name, []int{len(values)}, values))
}

func allocatedBy(f func()) uint64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return after.TotalAlloc - before.TotalAlloc
}
