package safetensors_test

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

func BenchmarkOpen(b *testing.B) {
	tensors := make([]st.Tensor, 10_000)
	for i := range tensors {
		tensors[i] = tensor(fmt.Sprintf("model.layers.%d.mlp.down_proj.weight", i), []int{1, 1}, float32(1))
	}
	file := written(tensors, nil)
	for b.Loop() {
		fixture.Must(parse(file, native))
	}
}

func BenchmarkLoad(b *testing.B) {
	const n = 32 << 20
	path := filepath.Join(b.TempDir(), "a.safetensors")
	require.NoError(b, st.Save(path, []st.Tensor{tensor("w", []int{n}, make([]half.BF16, n)...)}, nil))
	for name, o := range map[string]st.Options{"Widened": {}, "Read": native, "Mapped": {Policy: st.KeepNative, Mmap: true}} {
		b.Run(name, func(b *testing.B) {
			b.SetBytes(2 * n)
			for b.Loop() {
				f := fixture.Must(st.Open(path, o))
				fixture.Must(f.Load("w"))
				require.NoError(b, f.Close())
			}
		})
	}
}
