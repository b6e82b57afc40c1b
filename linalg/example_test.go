package linalg_test

import (
	"fmt"

	"github.com/half/half"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// Embeddings in 8 bits take a quarter of the memory, and are searched as they are.
func Example() {
	store := linalg.NewScaledStore(2, microfloat.E2M5FN) // 2 columns, at one byte each
	for _, embedding := range [][]float32{{1, 0}, {0.6, 0.8}, {0, -1}} {
		if err := store.Append(embedding); err != nil {
			panic(err)
		}
	}

	scores := make([]float32, 3)
	store.MulVec(scores, []float32{0, 1})
	fmt.Printf("%.1f\n", scores)
	// Output: [0.0 0.8 -1.0]
}

// To delete a row, move the last one into its place.
func ExampleStore() {
	store := linalg.NewStore[half.Half](2)
	for _, point := range [][]float32{{0, 0}, {3, 4}, {6, 8}} {
		if err := store.Append(point); err != nil {
			panic(err)
		}
	}
	store.CopyRow(0, 2)
	store.Truncate(2)

	distances := make([]float32, 2)
	store.SquaredDistances(distances, []int{0, 1}, []float32{3, 4})
	fmt.Println(distances)
	fmt.Println(store.Append([]float32{1, 1e6}))
	// Output:
	// [25 0]
	// linalg: element 1 of the row is 1e+06, but this store holds only -65519.996 to 65519.996
}

// A float32 query meets a stored Half embedding as it is.
func ExampleCosine() {
	embedding := make([]half.Half, 3)
	half.Convert(embedding, []float32{3, 4, 0})
	query := []float32{4, 3, 0}
	fmt.Println(linalg.Dot(embedding, query), linalg.SquaredDistance(embedding, query), linalg.Cosine(embedding, query))
	// Output: 24 2 0.96
}

func ExampleAxpy() {
	mean := make([]float32, 2)
	for _, values := range [][]float32{{1, 10}, {2, 30}} {
		embedding := make([]half.BF16, 2)
		half.Convert(embedding, values)
		linalg.Axpy(0.5, embedding, mean)
	}
	fmt.Println(mean)
	// Output: [1.5 20]
}

func ExampleGemv() {
	w := linalg.NewMatrix[half.Half](2, 3, nil)
	half.Convert(w.Data, []float32{1, 2, 3, 4, 5, 6})
	y := []float32{100, 200} // the bias
	linalg.Gemv(linalg.NoTrans, 1, w, []float32{1, 0, -1}, 1, y)
	fmt.Println(y)
	// Output: [98 198]
}

// A sum kept in BF16 would stop growing at 256.
func ExampleGemm() {
	a := linalg.NewMatrix[half.BF16](2, 1000, nil)
	for i := range a.Data {
		a.Data[i] = half.BF16FromFloat32(1)
	}
	c := linalg.NewMatrix[half.BF16](2, 2, nil)
	linalg.Gemm(linalg.NoTrans, linalg.Trans, 1, a, a, 0, c)
	fmt.Println(c.Data)
	// Output: [1000 1000 1000 1000]
}

// A layer need not know how its weights are stored.
func ExampleOperator() {
	weights := []float32{1, 2, 3, 4, 5, 6}
	small := linalg.NewMatrix[half.BF16](2, 3, nil)
	half.Convert(small.Data, weights)

	inputs := linalg.NewMatrix(2, 3, []float32{1, 0, 0, 1, 1, 1})
	for _, layer := range []linalg.Operator{linalg.NewMatrix(2, 3, weights), small} {
		outputs := linalg.NewMatrix[float32](2, 2, nil)
		layer.MulBatch(outputs, inputs)
		fmt.Println(outputs.Data)
	}
	// Output:
	// [1 4 6 15]
	// [1 4 6 15]
}

// FP8 weights with a scale for each row.
func ExampleNewScaled() {
	weights := []float32{1, 2, 4, 8, 1000, 2000, 4000, 8000}
	codes, scales := microfloat.E4M3FN.Make(len(weights)), []float32{1, 1000}
	for i, scale := range scales {
		if err := microfloat.NarrowScaled(codes.Slice(4*i, 4*i+4), weights[4*i:][:4], scale); err != nil {
			panic(err)
		}
	}
	y := make([]float32, 2)
	linalg.NewScaled(2, 4, codes, 1, 4, scales).MulVec(y, []float32{1, 1, 1, 0.5})
	fmt.Println(y)
	// Output: [11 11000]
}

// FP4 weights meet BF16 inputs.
func ExampleLinear() {
	weights := linalg.NewMatrix[float32](2, 32, nil)
	weights.Data[0], weights.Data[33] = 3, -96
	blocks := mx.MXFP4.Make(len(weights.Data))
	mx.Quantize(blocks, weights.Data, mx.Options{})

	x, y := linalg.NewMatrix[half.BF16](1, 32, nil), linalg.NewMatrix[half.BF16](1, 2, nil)
	half.Convert(x.Data[:2], []float32{2, 0.5})
	linalg.Linear(y, x, linalg.NewBlocks(2, 32, blocks))
	fmt.Println(y.Data)
	// Output: [6 -48]
}

// A step of gradient descent, in place.
func ExampleAddScaledTo() {
	weights, gradient := make([]half.BF16, 2), make([]half.BF16, 2)
	half.Convert(weights, []float32{1, 2})
	half.Convert(gradient, []float32{4, -8})
	linalg.AddScaledTo(weights, weights, -0.125, gradient)
	fmt.Println(weights)
	// Output: [0.5 3]
}
