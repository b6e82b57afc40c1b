package half_test

import (
	"encoding/binary"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/half/half"
)

func Example() {
	weights := []float32{0.1, -2.5, 1000.3}

	small := make([]half.Half, len(weights))
	half.Convert(small, weights)
	fmt.Println(small, small[0].Mul(small[1]))

	half.Convert(weights, small)
	fmt.Println(weights)
	// Output:
	// [0.1 -2.5 1000.5] -0.25
	// [0.099975586 -2.5 1000.5]
}

func ExampleConvertWith() {
	src, dst := []float32{1e6, 2049}, make([]half.Half, 2)
	half.Convert(dst, src)
	fmt.Printf("%.0f\n", dst)
	half.ConvertWith(dst, src, half.Rounding{Mode: half.ToPositiveInf, Saturate: true})
	fmt.Printf("%.0f\n", dst)
	// Output:
	// [+Inf 2048]
	// [65504 2050]
}

// A step of 0.001 is less than half of BF16's gap above 1, so rounding to
// nearest loses every one. Stochastic rounding keeps them on average.
func ExampleConvertStochastic() {
	nearest := half.BF16FromFloat32(1)
	weight := []half.BF16{nearest}
	stream := half.Stochastic{Seed: 42}
	for range 1000 {
		nearest = half.BF16FromFloat32(nearest.Float32() + 0.001)
		half.ConvertStochastic(weight, []float32{weight[0].Float32() + 0.001}, &stream)
	}
	fmt.Printf("exact 2.0, nearest %.1f, stochastic %.1f\n", nearest, weight[0])
	// Output: exact 2.0, nearest 1.0, stochastic 2.0
}

func ExampleDecode() {
	raw := []byte{0x80, 0x3f, 0x20, 0xc0}
	values := make([]float32, len(raw)/2)
	half.Decode[half.BF16](values, raw, binary.LittleEndian)
	fmt.Println(values)
	// Output: [1 -2.5]
}

func ExampleEncode() {
	values := []float32{1, -2.5}
	raw := make([]byte, 2*len(values))
	half.Encode[half.Half](raw, values, binary.BigEndian)
	fmt.Printf("% x\n", raw)
	// Output: 3c 00 c1 00
}

func ExampleMeasureLoss() {
	src, dst := []float32{1e-9, 2049, 1e5}, make([]half.Half, 3)
	half.Convert(dst, src)
	loss := half.MeasureLoss(dst, src)
	fmt.Println(loss.Underflowed, "underflowed,", loss.Overflowed, "overflowed, largest error", loss.MaxAbsError)
	// Output: 1 underflowed, 1 overflowed, largest error 1
}

// Rounding down and up brackets the exact result.
func ExampleDiv() {
	one, three := half.FromFloat32(1), half.FromFloat32(3)
	low := half.Div(one, three, half.Rounding{Mode: half.ToNegativeInf})
	high := half.Div(one, three, half.Rounding{Mode: half.ToPositiveInf})
	fmt.Printf("%.6f < 1/3 < %.6f\n", low, high)
	// Output: 0.333252 < 1/3 < 0.333496
}

func ExampleParse() {
	h, err := half.Parse[half.Half]("0.1")
	fmt.Printf("%v is stored as %#04x, exactly %.13f; %v\n", h, h.Bits(), h, err)
	_, err = half.Parse[half.Half]("70000")
	fmt.Println(err)
	// Output:
	// 0.1 is stored as 0x2e66, exactly 0.0999755859375; <nil>
	// strconv.ParseFloat: parsing "70000": value out of range
}

func ExampleHalf_UnmarshalJSON() {
	var embedding []half.Half
	err := json.Unmarshal([]byte(`[0.12345678, -1e-3]`), &embedding)
	fmt.Println(embedding, err)
	// Output: [0.1235 -0.001] <nil>
}

func ExampleView() {
	bits := []uint16{0x3c00, 0x4248}
	fmt.Println(half.View[half.Half](bits), half.View[half.BF16](bits))
	// Output: [1 3.14] [0.0078 50]
}

// The README's code is the bodies of two Examples, which go test runs.
func TestReadmeShowsTheExample(t *testing.T) {
	between := func(path, start, end string) []string {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		_, rest, _ := strings.Cut(string(text), start)
		body, _, found := strings.Cut(rest, end)
		require.True(t, found, path)
		return strings.Fields(body)
	}
	for path, opening := range map[string]string{"example_test.go": "a slice:", "linalg/example_test.go": "as they are:"} {
		require.Equal(t, between(path, "func Example() {", "\n}"), between("README.md", opening+"\n\n```go", "```"))
	}
}
