package mx_test

import (
	"fmt"
	"sync"

	"github.com/half/half"
	"github.com/half/half/microfloat/mx"
)

func ExampleQuantize() {
	weights := make([]float32, 64)
	copy(weights, []float32{0.01, -0.03, 0.045})
	copy(weights[32:], []float32{100, -300, 450})

	blocks := mx.MXFP4.Make(len(weights))
	mx.Quantize(blocks, weights, mx.Options{})
	mx.Dequantize(weights, blocks)
	fmt.Println(len(blocks.Elements.Data)+len(blocks.Scales.Data), "bytes")
	fmt.Printf("%.3f %v\n", weights[:3], weights[32:35])
	// Output:
	// 34 bytes
	// [0.012 -0.031 0.047] [96 -256 384]
}

// Given the whole tensor's MaxAbs, NVFP4 row by row equals NVFP4 in one call. Set
// the whole's TensorScale first, so that the goroutines only read it.
func ExampleTensorScale() {
	const rows, cols = 2, 16
	weights := make([]float32, rows*cols)
	weights[0], weights[cols] = 0.5, -3.5

	blocks, options := mx.NVFP4.Make(len(weights)), mx.Options{MaxAbs: half.MaxAbs(weights)}
	blocks.TensorScale = mx.TensorScale(options.MaxAbs)
	var workers sync.WaitGroup
	for i := 0; i < len(weights); i += cols {
		workers.Go(func() { mx.Quantize(blocks.Slice(i, i+cols), weights[i:i+cols], options) })
	}
	workers.Wait()

	mx.Dequantize(weights, blocks)
	fmt.Printf("%.3g %.3g\n", weights[0], weights[cols])
	// Output: 0.5 -3.5
}

// gpt-oss stores MXFP4 as two U8 tensors, NAME_blocks and NAME_scales.
func ExampleScheme_FromBytes() {
	elements, scales := make([]byte, 32), []byte{127, 130} // 2^0 and 2^3
	elements[16] = 0xf1
	blocks, err := mx.MXFP4.FromBytes(64, elements, scales)
	if err != nil {
		panic(err)
	}
	row := make([]half.BF16, 32)
	mx.Dequantize(row, blocks.Slice(32, 64))
	fmt.Println(row[:3])
	// Output: [4 -48 0]
}
