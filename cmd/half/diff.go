package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"slices"

	"github.com/half/half/checkpoint"
)

const diffHelp = `Usage: half diff [-all] [-json] [-tolerance T] [-unscaled] A B

Compares two checkpoints by value, whatever their dtypes, scales and shards. It
prints the largest and the RMS error of each weight, and what only one has. NaN
equals only NaN. Layers and experts that are alike share a line, which has the
worst of their errors.

The exit status is 0 if they are equal, 1 if they differ, and 2 for trouble.

  half diff model/ model-nvfp4/

`

// The JSON names are a promise to scripts.
type (
	comparison struct {
		Equal   bool       `json:"equal"`
		Weights []compared `json:"weights"`
		OnlyInA []string   `json:"only_in_a"`
		OnlyInB []string   `json:"only_in_b"`
	}
	compared struct {
		Name     string   `json:"name"`
		Equal    bool     `json:"equal"`
		ShapeA   []int    `json:"shape_a"`
		ShapeB   []int    `json:"shape_b"`
		MaxError *float64 `json:"max_error"` // nil if the shapes differ
		RMSError *float64 `json:"rms_error"`
		Unequal  int64    `json:"unequal"`
	}
)

// errDifferent is an outcome, and has no message.
var errDifferent = errors.New("the checkpoints differ")

func declareDiff(flags *flag.FlagSet) func([]string) error {
	asJSON := flags.Bool("json", false, "print JSON")
	tolerance := flags.Float64("tolerance", 0, "the largest absolute `difference` that counts as equal")
	all := flags.Bool("all", false, allHelp)
	isUnscaled := flags.Bool("unscaled", false, unscaledHelp)
	return func(args []string) error {
		switch {
		case len(args) != 2:
			return usageError("give two paths, A and B")
		case !(*tolerance >= 0):
			return usageError("-tolerance must be 0 or more")
		}
		differences, err := compare(args, *isUnscaled)
		if err != nil {
			return err
		}
		c := summarize(differences, *tolerance)
		if *asJSON {
			err = printJSON(c)
		} else {
			err = c.printTable(args[0], args[1], *all)
		}
		if err == nil && !c.Equal {
			return errDifferent
		}
		return err
	}
}

func compare(paths []string, isUnscaled bool) ([]checkpoint.Difference, error) {
	var models []*checkpoint.Model
	for _, path := range paths {
		m, err := openModel(path, isUnscaled)
		if err != nil {
			return nil, err
		}
		defer func() { _ = m.Close() }() // it was only read
		models = append(models, m)
		for _, notice := range m.Notices() {
			say("diff", path+": "+notice)
		}
	}
	shown := new(progress)
	defer shown.clear()
	return checkpoint.Compare(context.Background(), models[0], models[1], shown.callback())
}

func summarize(differences []checkpoint.Difference, tolerance float64) comparison {
	c := comparison{true, []compared{}, []string{}, []string{}}
	for _, d := range differences {
		w := compared{Name: d.Name, Equal: d.Within(tolerance), ShapeA: d.ShapeA, ShapeB: d.ShapeB, Unequal: d.Unequal}
		c.Equal = c.Equal && w.Equal
		switch {
		case d.ShapeB == nil:
			c.OnlyInA = append(c.OnlyInA, d.Name)
		case d.ShapeA == nil:
			c.OnlyInB = append(c.OnlyInB, d.Name)
		case slices.Equal(d.ShapeA, d.ShapeB):
			w.MaxError, w.RMSError = &d.MaxAbsError, &d.RMSError
			fallthrough
		default:
			c.Weights = append(c.Weights, w)
		}
	}
	return c
}

func (w compared) label() (name, kind string) {
	return w.Name, fmt.Sprint(w.ShapeA, w.ShapeB, w.Equal, w.Unequal > 0)
}

// diffCells returns the line for some weights that are all equal, or that all differ in the same way.
func diffCells(g *group[compared]) []string {
	first := g.members[0]
	if first.MaxError == nil {
		return []string{g.name(), "-", "-", fmt.Sprintf("the shapes are %v and %v", first.ShapeA, first.ShapeB)}
	}
	largest := g.worst(func(w compared) float64 { return *w.MaxError })
	worst := g.worst(func(w compared) float64 { return *w.RMSError })
	cells := []string{g.name(), fmt.Sprintf("%.3g", *largest.MaxError), fmt.Sprintf("%.3g", *worst.RMSError)}
	if first.Equal {
		return append(cells, "")
	}
	verdict := "differs"
	if first.Unequal > 0 {
		places := g.total(func(w compared) int64 { return w.Unequal })
		verdict += ", by no finite amount in " + counted(places, "place")
		worst = g.worst(func(w compared) float64 { return float64(w.Unequal) })
	}
	if place := g.pointAt(worst); place != "" {
		verdict += "; " + place
	}
	return append(cells, verdict)
}

func (c comparison) printTable(a, b string, all bool) error {
	out, different := newPage(), 0
	out.row("WEIGHT", "MAX ERROR", "RMS ERROR", "")
	for _, g := range groupsOf(c.Weights, all) {
		out.row(diffCells(g)...)
		if !g.members[0].Equal {
			different += len(g.members)
		}
	}
	for side, names := range [][]string{c.OnlyInA, c.OnlyInB} {
		var alone []named
		for _, name := range names {
			alone = append(alone, named{name: name})
		}
		for _, g := range groupsOf(alone, all) {
			out.row(fmt.Sprintf("only in %s: %s", []string{a, b}[side], g.name()))
		}
	}
	if different > 1 {
		out.row(errorsDoNotRank)
	}
	out.row(fmt.Sprintf("%s compared: %d different; %d in only one",
		counted(len(c.Weights), "weight"), different, len(c.OnlyInA)+len(c.OnlyInB)))
	return out.print()
}
