package checkpoint_test

import (
	"context"
	"fmt"
	"log"
	"os"

	"github.com/half/half/checkpoint"
	"github.com/half/half/safetensors"
)

// A layer is quantised to NVFP4, and then multiplies straight from the file.
func Example() {
	dir, err := os.MkdirTemp("", "model")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()
	weights, x, y := make([]float32, 2*16), make([]float32, 16), make([]float32, 2)
	weights[0], weights[16], x[0] = 6, -3, 0.5
	tensor, err := safetensors.NewTensor("up_proj.weight", []int{2, 16}, weights)
	check(err)
	check(safetensors.Save(dir+"/wide.safetensors", []safetensors.Tensor{tensor}, nil))

	_, err = checkpoint.Quantize(context.Background(), dir+"/wide.safetensors",
		dir+"/small.safetensors", checkpoint.NVFP4, checkpoint.Options{})
	check(err)

	model, err := checkpoint.Open(dir+"/small.safetensors", safetensors.Options{Policy: safetensors.KeepNative, Mmap: true})
	check(err)
	defer func() { check(model.Close()) }()
	layer, err := model.Operator("up_proj.weight")
	check(err)
	layer.MulVec(y, x)
	fmt.Printf("%v\n%.4g\n", model.Weights(), y)
	// Output:
	// [{up_proj.weight [2 16] F4 NVFP4, blocks of 16}]
	// [3 -1.5]
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
