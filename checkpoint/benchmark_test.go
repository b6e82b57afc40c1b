package checkpoint_test

import (
	"errors"
	"io"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/testkit/fixture"
	st "github.com/half/half/safetensors"
)

// The yardstick is a copy of the BF16 file, of 512 MiB. Every run makes a new file.
func BenchmarkRewrite(b *testing.B) {
	const rows, cols = 32768, 8192
	values := fixture.Normal[float32](1<<20+1, 1)
	wide, out := model(b, "", floats[half.BF16]("l.weight", dims(rows, cols), values...))+"/"+fileName, b.TempDir()+"/out"
	run := func(name string, write func()) {
		b.Run(name, func(b *testing.B) {
			for b.SetBytes(2 * rows * cols); b.Loop(); {
				write()
				b.StopTimer()
				require.NoError(b, os.Remove(out))
				b.StartTimer()
			}
		})
	}
	dequantize := func(in string) func() {
		return func() { fixture.Must(checkpoint.Dequantize(b.Context(), in, out, st.BF16, checkpoint.Options{})) }
	}
	run("copy", func() {
		from, to := fixture.Must(os.Open(wide)), fixture.Must(os.Create(out))
		fixture.Must(io.Copy(to, from))
		require.NoError(b, errors.Join(from.Close(), to.Close()))
	})
	for _, to := range []st.DType{st.F16, st.F8E4M3} {
		run("convert/"+string(to), func() {
			fixture.Must(checkpoint.Convert(b.Context(), wide, out, to, half.Rounding{}, checkpoint.Options{}))
		})
	}
	for _, scheme := range []checkpoint.Scheme{checkpoint.FP8, checkpoint.FP8Block,
		checkpoint.MXFP8, checkpoint.MXFP4, checkpoint.NVFP4} {
		run("quantize/"+string(scheme), func() {
			fixture.Must(checkpoint.Quantize(b.Context(), wide, out, scheme, checkpoint.Options{}))
		})
		fixture.Must(checkpoint.Quantize(b.Context(), wide, out+".small", scheme, force))
		run("dequantize/"+string(scheme), dequantize(out+".small"))
	}
	run("dequantize/gpt-oss", dequantize(model(b, "",
		raw("w_blocks", st.U8, dims(16, 4096, 128, 16), 1, 0x92, 0x37),
		raw("w_scales", st.U8, dims(16, 4096, 128), 120, 121))+"/"+fileName))
}
