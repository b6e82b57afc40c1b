package convention

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
)

// groupSettings is one of a config's config_groups.
type groupSettings struct {
	Targets []string `json:"targets"`
	Weights struct {
		Type           string          `json:"type"`
		Bits           int             `json:"num_bits"`
		Strategy       string          `json:"strategy"`
		GroupSize      int             `json:"group_size"`
		BlockStructure json.RawMessage `json:"block_structure"`
	} `json:"weights"`
}

// A group is what a config says of some layers. A zero field says nothing.
type group struct {
	tile       scaled.Shape
	bits       int
	isInteger  bool
	hasNoTiles bool // There is a scale for the matrix, or for each row.
}

// groups finds the group of a layer, in time that does not grow with the config.
type groups struct {
	all      []group          // each once
	ofLinear []group          // those that take every linear layer that no other names
	byTarget map[string]group // by a layer's name, or by a pattern with its "re:"
	patterns patterns         // sorted as strings, which is the order in which compressed-tensors tries them
}

// mostGroups bounds the groups that differ from each other. Real configs have a few.
const mostGroups = 64

// add takes in the groups of one object of settings. DeepSeek's weight_block_size counts as a group of every linear layer.
func (gs *groups) add(s *settings) error {
	if s.BlockSize != nil {
		tile, err := checkedTile("weight_block_size", s.BlockSize)
		if err != nil {
			return err
		}
		gs.addGroup(group{tile: tile}, []string{"Linear"})
	}
	for _, name := range slices.Sorted(maps.Keys(s.Groups)) {
		g, err := newGroup(s.Groups[name])
		if err != nil {
			return err
		}
		gs.addGroup(g, s.Groups[name].Targets)
		if len(gs.all) > mostGroups {
			return fmt.Errorf("it has more than the limit of %d different config_groups", mostGroups)
		}
	}
	slices.Sort(gs.patterns.texts)
	return nil
}

func newGroup(s groupSettings) (g group, err error) {
	w := s.Weights
	g = group{bits: w.Bits, isInteger: w.Type == "int", hasNoTiles: w.Strategy == "tensor" || w.Strategy == "channel"}
	switch {
	case len(w.BlockStructure) > 0 && string(w.BlockStructure) != "null":
		// It is [128, 128], or in older configs "128x128".
		var size []int
		var text string
		if json.Unmarshal(w.BlockStructure, &text) == nil {
			w.BlockStructure = []byte("[" + strings.Replace(text, "x", ",", 1) + "]")
		}
		_ = json.Unmarshal(w.BlockStructure, &size) // checkedTile refuses what this leaves.
		g.tile, err = checkedTile("block_structure", size)
	case w.GroupSize > 0:
		g.tile = scaled.Shape{Rows: 1, Cols: w.GroupSize}
	}
	return g, err
}

func checkedTile(setting string, size []int) (scaled.Shape, error) {
	if len(size) != 2 || min(size[0], size[1]) < 1 {
		return scaled.Shape{}, fmt.Errorf("its setting %s is not a size of tile", setting)
	}
	return scaled.Shape{Rows: size[0], Cols: size[1]}, nil
}

func appendNew[T comparable](list []T, x T) []T {
	if slices.Contains(list, x) {
		return list
	}
	return append(list, x)
}

func (gs *groups) addGroup(g group, targets []string) {
	gs.all = appendNew(gs.all, g)
	if gs.byTarget == nil {
		gs.byTarget = map[string]group{}
	}
	for _, target := range targets {
		if target == "Linear" {
			gs.ofLinear = appendNew(gs.ofLinear, g)
			continue
		}
		if text, isPattern := strings.CutPrefix(target, patternPrefix); isPattern {
			gs.patterns.add(text)
		}
		gs.byTarget[target] = g
	}
}

// of returns the groups that a layer with scales may be in.
func (gs *groups) of(layer string) ([]group, error) {
	if len(gs.all) < 2 {
		return gs.all, nil
	}
	if g, isNamed := gs.byTarget[layer]; isNamed {
		return []group{g}, nil
	}
	first, unreadable, err := gs.patterns.match(layer)
	switch {
	case err != nil:
		return nil, err
	case first >= 0:
		return []group{gs.byTarget[patternPrefix+gs.patterns.texts[first]]}, nil
	case len(gs.ofLinear) == 0 || unreadable:
		return gs.all, nil // The shapes must decide.
	}
	return gs.ofLinear, nil
}

// target reports whether a group names a layer, and else whether one takes any linear layer.
func (gs *groups) target(layer string) (isNamed, isAnyLinear bool, err error) {
	if _, isNamed := gs.byTarget[layer]; isNamed {
		return true, true, nil
	}
	first, unreadable, err := gs.patterns.match(layer)
	return first >= 0, len(gs.all) == 0 || len(gs.ofLinear) > 0 || unreadable, err
}

// tilesFor returns the sizes that a weight's tiles may have, and whether the config gives them.
func (gs *groups) tilesFor(weight string) (tiles []scaled.Shape, areSaid bool, err error) {
	candidates, err := gs.of(source.ModuleName(weight))
	mayHaveTiles := len(candidates) == 0
	for _, g := range candidates {
		mayHaveTiles = mayHaveTiles || !g.hasNoTiles
		if g.tile.Rows > 0 && cmp.Or(g.bits, 8) == 8 {
			tiles = appendNew(tiles, g.tile)
		}
	}
	if tiles == nil && mayHaveTiles {
		return []scaled.Shape{deepSeekTile}, false, err
	}
	return tiles, tiles != nil, err
}

// checkAllow refuses a layout that is not of the kind that the config gives its layer.
func (gs *groups) checkAllow(weight string, l *Layout) error {
	candidates, err := gs.of(source.ModuleName(weight))
	allows := func(g group) bool {
		hasOtherBlocks := l.Scheme != 0 && (g.hasNoTiles || g.tile.Rows > 0 && g.tile != l.Tile)
		return !g.isInteger && !hasOtherBlocks && cmp.Or(g.bits, l.Format.Width()) == l.Format.Width()
	}
	if err != nil || len(candidates) == 0 || slices.ContainsFunc(candidates, allows) {
		return err
	}
	return fmt.Errorf("%v with %v is %v, and the config gives the layer other settings", l.Codes, l.Scale, l)
}
