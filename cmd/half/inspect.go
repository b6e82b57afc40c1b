package main

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/half/half/checkpoint"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

const inspectHelp = `Usage: half inspect [-all] [-json] [-stats] [-unscaled] FILE

Lists the tensors of a safetensors file, an index or a model's folder, with
totals and metadata. Layers and experts that are alike share a line. For a
quantised model it adds each weight's scheme, and the true count of values.

With -stats it reads the data, and shows the values that quantised weights stand
for. Values fit a type if 'half convert' would take them without -saturate.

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

		stats *stats // of its values, if it is quantised and they are wanted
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
)

func (t listed) label() (name, kind string) {
	return t.Name, fmt.Sprint(t.DType, t.Shape, t.Stats == nil)
}

func (w listedWeight) label() (name, kind string) {
	return w.Name, fmt.Sprint(w.DType, w.Shape, w.Scaling)
}

func declareInspect(flags *flag.FlagSet) func([]string) error {
	asJSON := flags.Bool("json", false, "print JSON")
	withStats := flags.Bool("stats", false,
		"add each tensor's finite range, NaNs and infinities, and whether it fits f16 and FP8")
	all := flags.Bool("all", false, allHelp)
	isUnscaled := flags.Bool("unscaled", false, unscaledHelp)
	return func(args []string) error {
		if len(args) != 1 {
			return usageError("give one file, index or folder")
		}
		var l listing
		// First, since its errors know which weight a lost scale belongs to.
		if err := l.addWeights(args[0], *isUnscaled, *withStats && !*asJSON); err != nil {
			return err
		}
		if err := l.addTensors(args[0], *withStats); err != nil {
			return err
		}
		if *asJSON {
			return printJSON(l)
		}
		return l.printTable(*withStats, *all)
	}
}

// addWeights lists the weights of a model, if any of them is quantised.
func (l *listing) addWeights(path string, isUnscaled, withStats bool) error {
	m, err := openModel(path, isUnscaled)
	if err != nil {
		return err
	}
	defer func() { _ = m.Close() }() // It was only read.
	say("inspect", m.Notices()...)
	weights := m.Weights()
	if !slices.ContainsFunc(weights, func(w checkpoint.Weight) bool { return w.Scaling != "" }) {
		return nil
	}
	for _, w := range weights {
		count := safetensors.Info{Shape: w.Shape}.Len()
		entry := listedWeight{Name: w.Name, DType: w.DType, Shape: w.Shape, Values: count, Scaling: w.Scaling}
		if withStats && w.Scaling != "" {
			entry.stats, err = measureWeight(m, w)
			if err != nil {
				say("inspect", err.Error()) // The listing is of most use for just such a model.
			}
		}
		l.Weights, l.Values = append(l.Weights, entry), l.Values+entry.Values
	}
	return nil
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

func (l *listing) printTable(withStats, all bool) error {
	out := newPage()
	l.printTensors(out, withStats, all)
	out.row()
	if l.Weights != nil {
		l.printWeights(out, withStats, all)
		out.row()
		out.row(fmt.Sprintf("without scales: %s, %s", counted(len(l.Weights), "weight"), counted(l.Values, "value")))
	}
	bytesByDType := map[safetensors.DType]int64{}
	for _, t := range l.Tensors {
		bytesByDType[t.DType] += t.Bytes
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

func (l *listing) printTensors(out page, withStats, all bool) {
	heading := []string{"NAME", "DTYPE", "SHAPE", "SIZE"}
	if withStats {
		heading = append(heading, statsHeading...)
	}
	out.row(heading...)
	for _, g := range groupsOf(l.withoutStatsOfCodes(), all) {
		first := g.members[0]
		size := g.total(func(t listed) int64 { return t.Bytes })
		cells := []string{g.name(), string(first.DType), fmt.Sprint(first.Shape), byteSize(size)}
		if withStats {
			cells = append(cells, statsCells(g, func(t listed) *stats { return t.Stats })...)
		}
		out.row(cells...)
	}
}

// withoutStatsOfCodes returns the tensors. The range of a quantised weight's
// packed bytes would say nothing, so those have no stats.
func (l *listing) withoutStatsOfCodes() []listed {
	isPlain := map[string]bool{}
	for _, w := range l.Weights {
		isPlain[w.Name] = w.Scaling == ""
	}
	tensors := slices.Clone(l.Tensors)
	for i, t := range tensors {
		isNumbers := t.DType.Bits() >= 16 && tensorfile.FactsOf(t.DType).IsFloat()
		if l.Weights != nil && !isPlain[t.Name] && !isNumbers {
			tensors[i].Stats = nil
		}
	}
	return tensors
}

// printWeights lists those that are quantised.
func (l *listing) printWeights(out page, withStats, all bool) {
	heading := []string{"WEIGHT", "DTYPE", "SHAPE", "SCALING"}
	if withStats {
		heading = append(heading, statsHeading...)
	}
	out.row(heading...)
	for _, g := range groupsOf(l.Weights, all) {
		first := g.members[0]
		cells := []string{g.name(), string(first.DType), fmt.Sprint(first.Shape), first.Scaling}
		if withStats {
			cells = append(cells, statsCells(g, func(w listedWeight) *stats { return w.stats })...)
		}
		if first.Scaling != "" {
			out.row(cells...)
		}
	}
}
