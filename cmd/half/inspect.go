package main

import (
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

const inspectHelp = `Usage: half inspect [-json] [-stats] FILE

Lists the tensors of a safetensors file, an index or a model's folder, with
totals and metadata. Only -stats reads more than the headers.

A tensor fits a type if 'half convert' would take it without -saturate.

`

// The JSON names are a promise to scripts.
type (
	listing struct {
		Tensors  []listed          `json:"tensors"`
		Metadata map[string]string `json:"metadata"`
		Elements int64             `json:"elements"`
		Bytes    int64             `json:"bytes"`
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
	withStats := flags.Bool("stats", false, "add each tensor's finite range, NaNs and infinities, and whether it fits f16 and FP8")
	return func(args []string) error {
		if len(args) != 1 {
			return usageError("give one file, index or folder")
		}
		l, err := list(args[0], *withStats)
		if err != nil {
			return err
		}
		if *asJSON {
			return l.printJSON()
		}
		return l.printTable(*withStats)
	}
}

func list(path string, withStats bool) (listing, error) {
	file, err := safetensors.Open(path, safetensors.Options{})
	if err != nil {
		return listing{}, err
	}
	defer func() { _ = file.Close() }()
	l, s := listing{Tensors: []listed{}, Metadata: file.Metadata()}, newStreamer()
	for _, info := range file.Infos() {
		r, err := file.Reader(info.Name)
		if err != nil {
			return l, err
		}
		t := listed{info.Name, info.DType, info.Shape, info.Len(), r.Size(), file.Shard(info.Name), nil}
		if facts := tensorfile.FactsOf(info.DType); withStats && (facts.IsFloat() || facts.Class == tensorfile.Integer) {
			if t.Stats, err = measure(s, file, info); err != nil {
				return l, err
			}
		}
		l.Tensors, l.Elements, l.Bytes = append(l.Tensors, t), l.Elements+t.Elements, l.Bytes+t.Bytes
	}
	return l, nil
}

func measure(s *streamer, file *safetensors.File, info safetensors.Info) (*stats, error) {
	result, low, high := &stats{Fits: []string{}}, math.Inf(1), math.Inf(-1)
	err := s.each(context.Background(), file, info, func(piece safetensors.Tensor) error {
		for _, x := range s.asDoubles(piece) {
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
		return nil
	})
	largest := 0.0
	if low <= high {
		result.Min, result.Max, largest = &low, &high, max(-low, high)
	}
	for _, name := range []string{"f16", "f8_e5m2", "f8_e4m3"} {
		if f := findFormat(name); !f.overflows(largest, half.ToNearestEven) && (result.Infs == 0 || f.hasInf()) {
			result.Fits = append(result.Fits, name)
		}
	}
	return result, err
}

func (l listing) printJSON() error {
	text, err := json.MarshalIndent(l, "", "  ")
	if err != nil {
		return err
	}
	// These are control characters too, though JSON lets them through.
	text = regexp.MustCompile(`[\x7f-\x9f]`).ReplaceAllFunc(text, func(c []byte) []byte { return fmt.Appendf(nil, `\u%04x`, c[len(c)-1]) })
	_, err = os.Stdout.Write(append(text, '\n'))
	return err
}

func (l listing) printTable(withStats bool) error {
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
