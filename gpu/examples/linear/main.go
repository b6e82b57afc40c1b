// Linear runs one layer of a quantised checkpoint on whatever device there is, as
// it is stored, and compares the result with the CPU's.
//
//	go run ./examples/linear [MODEL WEIGHT]
//
// Without arguments it makes an NVFP4 checkpoint of its own.
package main

import (
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os"
	"path/filepath"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/gpu"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

func main() {
	log.SetFlags(0)
	var err error
	switch args := os.Args[1:]; len(args) {
	case 0:
		err = runOwnLayer()
	case 2:
		err = runLayer(args[0], args[1])
	default:
		err = errors.New("usage: linear [MODEL WEIGHT]")
	}
	if err != nil {
		log.Fatal(err)
	}
}

func normal(n int) []float32 {
	values := make([]float32, n)
	for i := range values {
		values[i] = float32(rand.NormFloat64())
	}
	return values
}

func runOwnLayer() (err error) {
	folder, err := os.MkdirTemp("", "linear")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(folder)) }()
	const side, name = 2048, "up_proj.weight"
	blocks := mx.NVFP4.Make(side * side)
	mx.Quantize(blocks, normal(side*side), mx.Options{})
	path := filepath.Join(folder, "model.safetensors")
	if err := checkpoint.Save(path, map[string]linalg.Operator{name: linalg.NewBlocks(side, side, blocks)}); err != nil {
		return err
	}
	return runLayer(path, name)
}

func runLayer(path, name string) (err error) {
	model, err := checkpoint.Open(path, safetensors.Options{Policy: safetensors.KeepNative})
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, model.Close()) }()
	w, err := model.Operator(name)
	if err != nil {
		return err
	}
	d, err := gpu.Open(gpu.Options{})
	if err != nil {
		return err
	}
	fmt.Printf("%s, through %v\n", d.Info().Name, d.Info().Backend)
	return errors.Join(compare(d, w), d.Close()) // Close frees every stream, buffer and operator.
}

func compare(d *gpu.Device, w linalg.Operator) error {
	const inputs = 4
	rows, cols := w.Dims()
	x := linalg.NewMatrix(inputs, cols, normal(inputs*cols))
	got, err := multiply(d, x, w)
	if err != nil {
		return err
	}
	want := linalg.NewMatrix[float32](inputs, rows, nil)
	w.MulBatch(want, x)
	linalg.SubTo(got, got, want.Data)
	fmt.Printf("largest difference from the CPU: %.2g, in results up to %.3g\n", half.MaxAbs(got), half.MaxAbs(want.Data))
	return nil
}

func multiply(d *gpu.Device, x linalg.Matrix[float32], w linalg.Operator) ([]float32, error) {
	s, err := d.NewStream()
	if err != nil {
		return nil, err
	}
	layer, err := gpu.NewOperator(s, w)
	if err != nil {
		return nil, err
	}
	rows, cols := layer.Dims()
	fmt.Printf("%d×%d weights take %.2f bits each on the device\n", rows, cols, 8*float64(layer.Size())/float64(rows*cols))

	in, errIn := gpu.Alloc[float32](d, x.Rows*cols)
	out, errOut := gpu.Alloc[float32](d, x.Rows*rows)
	if err := errors.Join(errIn, errOut); err != nil {
		return nil, err
	}
	onDevice := gpu.Matrix[float32]{Rows: x.Rows, Cols: cols, Stride: cols, Data: in}
	dst := gpu.Matrix[float32]{Rows: x.Rows, Cols: rows, Stride: rows, Data: out}
	result := make([]float32, out.Len())
	return result, errors.Join(gpu.Upload(s, in, x.Data), gpu.Linear(s, dst, onDevice, layer), gpu.Download(s, result, out))
}
