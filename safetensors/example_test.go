package safetensors_test

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"

	"github.com/half/half"
	"github.com/half/half/safetensors"
)

// Save a BF16 layer, and run it straight from the file's mapping.
func Example() {
	dir, err := os.MkdirTemp("", "model")
	check(err)
	defer func() { check(os.RemoveAll(dir)) }()

	weights := make([]half.BF16, 6)
	half.Convert(weights, []float32{1, 2, 3, 4, 5, 6})
	tensor, err := safetensors.NewTensor("layer.weight", []int{2, 3}, weights)
	check(err)
	check(safetensors.Save(filepath.Join(dir, "model.safetensors"), []safetensors.Tensor{tensor}, nil))

	file, err := safetensors.Open(dir, safetensors.Options{Policy: safetensors.KeepNative, Mmap: true})
	check(err)
	defer func() { check(file.Close()) }()
	tensor, err = file.Load("layer.weight")
	check(err)
	layer, err := tensor.Operator()
	check(err)
	out := make([]float32, 2)
	layer.MulVec(out, []float32{1, 1, 1})
	fmt.Println(tensor.DType, tensor.Shape, out)
	// Output: BF16 [2 3] [6 15]
}

// Stream a file out, and read it back under the default policy.
func ExampleWriteFunc() {
	var stream bytes.Buffer
	infos := []safetensors.Info{{Name: "ones", DType: safetensors.F16, Shape: []int{3}}}
	check(safetensors.WriteFunc(&stream, infos, map[string]string{"format": "pt"},
		func(info safetensors.Info, w io.Writer) error {
			_, err := w.Write(bytes.Repeat([]byte{0x00, 0x3c}, int(info.Len())))
			return err
		}))

	file, err := safetensors.NewFile(bytes.NewReader(stream.Bytes()), int64(stream.Len()), safetensors.Options{})
	check(err)
	tensor, err := file.Load("ones")
	check(err)
	values, err := safetensors.Values[float32](tensor)
	check(err)
	fmt.Println(file.Infos(), file.Metadata(), tensor.DType, values)
	// Output: [{ones F16 [3]}] map[format:pt] F32 [1 1 1]
}

func ExampleFormatError() {
	page := []byte("<!DOCTYPE html><title>Sign in</title>")
	_, err := safetensors.NewFile(bytes.NewReader(page), int64(len(page)), safetensors.Options{})
	fmt.Println(err)
	// Output: safetensors: this is an HTML or XML page, probably from a failed download
}

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}
