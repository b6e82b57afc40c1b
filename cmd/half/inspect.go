package main

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/formats"
	"github.com/half/half/internal/pieces"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

const inspectHelp = `Usage: half inspect [-json] [-stats] [-unscaled] FILE

Lists the tensors of a safetensors file, an index or a model's folder, with
totals and metadata. For a quantised model it adds each weight's scheme, and the
true count of values. Without -stats it reads only the headers, and a sample of
any FP8 that has no scale.

A tensor fits a type if 'half convert' would take it without -saturate.

`

// The JSON names are a promise to scripts.
type (
	listing struct {
		Tensors  []listed          `json:"tensors"`
		Metadata map[string]string `json:"metadata"`
		Elements int64             `json:"elements"`
		Bytes    int64             `json:"bytes"`

		// These are set only if the model is quantised.
		Weights []listedWeight `json:"weights,omitempty"`
		Values  int64          `json:"values,omitempty"`
	}
	listedWeight struct {
		Name    string            `json:"name"`
		DType   safetensors.DType `json:"dtype"`
		Shape   []int             `json:"shape"`
		Values  int64             `json:"values"`
		Scaling string            `json:"scaling"`
	}
	listed struct {
		Name     string            `json:"name"`
		DType    safetensors.DType `json:"dtype"`
		Shape    []int             `json:"shape"`
		Elements int64             `json:"elements"`
		Bytes    int64             `json:"bytes"`
		Shard    string            `json:"shard"`
		Stats    *stats            `json:"stats,omitempty"`
	}
	stats struct {
		Min  *float64 `json:"min"` // of the finite elements; nil without any
		Max  *float64 `json:"max"`
		NaNs int64    `json:"nans"`
		Infs int64    `json:"infs"`
		Fits []string `json:"fits"`
	}
)

func declareInspect(flags *flag.FlagSet) func([]string) error {
	asJSON := flags.Bool("json", false, "print JSON")
	withStats := flags.Bool("stats", false,
		"add each tensor's finite range, NaNs and infinities, and whether it fits f16 and FP8")
	isUnscaled := flags.Bool("unscaled", false, unscaledHelp)
	return func(args []string) error {
		if len(args) != 1 {
			return usageError("give one file, index or folder")
		}
		var l listing
		// First, since its errors know which weight a lost scale belongs to.
		if err := l.addWeights(args[0], *isUnscaled); err != nil {
			return err
		}
		if err := l.addTensors(args[0], *withStats); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(l)
		}
		return l.printTable(*withStats)
	}
}

func (l *listing) addWeights(path string, isUnscaled bool) error {
	m, err := openModel(path, isUnscaled)
	if err != nil {
		return err
	}
	say("inspect", m.Notices()...)
	isScaled := func(w checkpoint.Weight) bool { return w.Scaling != "" }
	if weights := m.Weights(); slices.ContainsFunc(weights, isScaled) {
		for _, w := range weights {
			n := safetensors.Info{Shape: w.Shape}.Len()
			l.Weights, l.Values = append(l.Weights, listedWeight{w.Name, w.DType, w.Shape, n, w.Scaling}), l.Values+n
		}
	}
	return m.Close()
}

func (l *listing) addTensors(path string, withStats bool) error {
	file, err := safetensors.Open(path, safetensors.Options{})
	if err != nil {
		return err
	}
	defer func() { _ = file.Close() }()
	var buffers statsBuffers
	l.Tensors, l.Metadata = []listed{}, file.Metadata()
	for _, info := range file.Infos() {
		r, err := file.Reader(info.Name)
		if err != nil {
			return err
		}
		t := listed{info.Name, info.DType, info.Shape, info.Len(), r.Size(), file.Shard(info.Name), nil}
		if withStats && tensorfile.FactsOf(info.DType).IsReal() {
			t.Stats, err = buffers.measure(info, r)
			if err != nil {
				return fmt.Errorf("reading %s: %w", t.Shard, err)
			}
		}
		l.Tensors, l.Elements, l.Bytes = append(l.Tensors, t), l.Elements+t.Elements, l.Bytes+t.Bytes
	}
	return nil
}

type statsBuffers struct {
	data   pieces.Buffer[byte]
	values pieces.Buffer[float64]
}

func (b *statsBuffers) measure(t safetensors.Info, from io.ReaderAt) (*stats, error) {
	result, low, high := &stats{Fits: []string{}}, math.Inf(1), math.Inf(-1)
	dtype := tensorfile.FactsOf(t.DType)
	for at, n := range pieces.Of(0, t.Len()) {
		data, values := b.data.Take(n*dtype.Bits/8), b.values.Take(n)
		if err := pieces.Fill(data, from, at*int64(dtype.Bits)/8); err != nil {
			return nil, err
		}
		pieces.DecodeReal(values, data, dtype)
		for _, x := range values {
			switch {
			case x >= low && x <= high:
			case math.IsNaN(x):
				result.NaNs++
			case math.IsInf(x, 0):
				result.Infs++
			default:
				low, high = min(low, x), max(high, x)
			}
		}
	}
	largest := 0.0
	if low <= high {
		result.Min, result.Max, largest = &low, &high, max(-low, high)
	}
	for _, name := range []string{"f16", "f8_e5m2", "f8_e4m3"} {
		if f := formats.Find(name); !f.Overflows(largest, half.ToNearestEven) && (result.Infs == 0 || f.HasInf()) {
			result.Fits = append(result.Fits, name)
		}
	}
	return result, nil
}

func (l *listing) printTable(withStats bool) error {
	out, heading := newPage(), []string{"NAME", "DTYPE", "SHAPE", "SIZE"}
	if withStats {
		heading = append(heading, "MIN", "MAX", "NANS", "INFS", "FITS")
	}
	out.row(heading...)
	bytesByDType := map[safetensors.DType]int64{}
	for _, t := range l.Tensors {
		cells := []string{t.Name, string(t.DType), fmt.Sprint(t.Shape), byteSize(t.Bytes)}
		if withStats {
			cells = append(cells, t.Stats.cells()...)
		}
		out.row(cells...)
		bytesByDType[t.DType] += t.Bytes
	}
	out.row()
	if l.Weights != nil {
		out.row("WEIGHT", "DTYPE", "SHAPE", "SCALING")
		for _, w := range l.Weights {
			if w.Scaling != "" {
				out.row(w.Name, string(w.DType), fmt.Sprint(w.Shape), w.Scaling)
			}
		}
		out.row()
		out.row(fmt.Sprintf("without scales: %s, %s", counted(len(l.Weights), "weight"), counted(l.Values, "value")))
	}
	for _, key := range slices.Sorted(maps.Keys(l.Metadata)) {
		out.row(fmt.Sprintf("metadata %s: %.200s", key, l.Metadata[key]))
	}
	totals := []string{counted(len(l.Tensors), "tensor"), counted(l.Elements, "element"), byteSize(l.Bytes)}
	for _, dtype := range slices.Sorted(maps.Keys(bytesByDType)) {
		if len(bytesByDType) > 1 {
			totals = append(totals, string(dtype)+" "+byteSize(bytesByDType[dtype]))
		}
	}
	out.row("total: " + strings.Join(totals, ", "))
	return out.print()
}

func (s *stats) cells() []string {
	cells := []string{"-", "-", "-", "-", "-"}
	if s == nil {
		return cells
	}
	if s.Min != nil {
		cells[0], cells[1] = fmt.Sprintf("%.6g", *s.Min), fmt.Sprintf("%.6g", *s.Max)
	}
	cells[2], cells[3], cells[4] = fmt.Sprint(s.NaNs), fmt.Sprint(s.Infs), cmp.Or(strings.Join(s.Fits, " "), "none")
	return cells
}
