package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A model repeats the same few tensors in every layer and expert. Tables show each such group on one line.

const allHelp = "list every tensor, where those that differ only in their numbers would share a line"

// compareNaturally orders names as people do, with expert 2 before expert 10.
func compareNaturally(a, b string) int {
	for x, y := a, b; x != "" && y != ""; {
		m, n := leadingDigits(x), leadingDigits(y)
		if m == 0 || n == 0 {
			m, n = 1, 1
		}
		// Without leading zeros, the longer number is the greater.
		first, second := strings.TrimLeft(x[:m-1], "0")+x[m-1:m], strings.TrimLeft(y[:n-1], "0")+y[n-1:n]
		if order := cmp.Or(cmp.Compare(len(first), len(second)), cmp.Compare(first, second)); order != 0 {
			return order
		}
		x, y = x[m:], y[n:]
	}
	return cmp.Compare(a, b)
}

func leadingDigits(s string) int { return len(s) - len(strings.TrimLeft(s, "0123456789")) }

// A group is items whose names differ only in their indexes, and that are alike in every other way that a table shows.
type group[T tableItem] struct {
	members []T
	parts   []string // of the first member's name, between dots
	indexes [][]int  // for each part, the values that it has, if it is an index
}

// A tableItem is what one line of a table would show, if nothing were grouped.
type tableItem interface {
	// label returns the item's name, and whatever must be the same for items to share a line.
	label() (name, kind string)
}

// groupsOf returns the items' groups, in the natural order of their names. With all, each item is a group.
func groupsOf[T tableItem](items []T, all bool) (groups []*group[T]) {
	nameOf := func(item T) string {
		name, _ := item.label()
		return name
	}
	byKey := map[[2]string]*group[T]{}
	byName := func(a, b T) int { return compareNaturally(nameOf(a), nameOf(b)) }
	for _, item := range slices.SortedStableFunc(slices.Values(items), byName) {
		name, kind := item.label()
		parts := strings.Split(name, ".")
		key := [2]string{patternOf(parts), kind}
		g := byKey[key]
		if g == nil || all {
			g = &group[T]{parts: parts, indexes: make([][]int, len(parts))}
			byKey[key], groups = g, append(groups, g)
		}
		g.members = append(g.members, item)
		for i, part := range parts {
			if index, isIndex := indexIn(part); isIndex {
				g.indexes[i] = append(g.indexes[i], index)
			}
		}
	}
	return groups
}

// indexIn returns the number that a part of a name is. The 1 of w1 is no index, since w1 and w2 are different layers.
func indexIn(part string) (index int, isIndex bool) {
	index, err := strconv.Atoi(part)
	return index, err == nil && index >= 0 && strconv.Itoa(index) == part
}

// patternOf returns a name without its indexes. Each part gets a mark, so that no name can pass for another's pattern.
func patternOf(parts []string) string {
	var pattern strings.Builder
	for _, part := range parts {
		if _, isIndex := indexIn(part); isIndex {
			pattern.WriteString(".#")
		} else {
			pattern.WriteString(".=" + part)
		}
	}
	return pattern.String()
}

// name returns such as "layers.{0-5}.experts.{0-63}.w1.weight ×384", or the name of an only member.
func (g *group[T]) name() string {
	parts := slices.Clone(g.parts)
	for i, indexes := range g.indexes {
		if distinct := slices.Compact(slices.Sorted(slices.Values(indexes))); len(distinct) > 1 {
			parts[i] = "{" + rangesOf(distinct) + "}"
		}
	}
	name := strings.Join(parts, ".")
	if len(g.members) > 1 {
		name += fmt.Sprint(" ×", len(g.members))
	}
	return name
}

// rangesOf returns sorted numbers as "0-2,5". Of many ranges it gives the first few and the last.
func rangesOf(numbers []int) string {
	var ranges []string
	for start, i := 0, 1; i <= len(numbers); i++ {
		if i < len(numbers) && numbers[i] == numbers[i-1]+1 {
			continue
		}
		text := strconv.Itoa(numbers[start])
		if i-start > 1 {
			text += "-" + strconv.Itoa(numbers[i-1])
		}
		ranges, start = append(ranges, text), i
	}
	const most = 5
	if len(ranges) > most {
		ranges = append(ranges[:most-2], "…", ranges[len(ranges)-1])
	}
	return strings.Join(ranges, ",")
}

// total adds up a count over the members.
func (g *group[T]) total(count func(T) int64) (sum int64) {
	for _, member := range g.members {
		sum += count(member)
	}
	return sum
}

// worst returns the first member that has the largest error.
func (g *group[T]) worst(errorOf func(T) float64) T {
	return slices.MaxFunc(g.members, func(a, b T) int { return cmp.Compare(errorOf(a), errorOf(b)) })
}

// pointAt returns a last cell that names one of the members by its indexes, or "" if it is the only one.
func (g *group[T]) pointAt(member T) string {
	if len(g.members) == 1 {
		return ""
	}
	name, _ := member.label()
	indexes := slices.DeleteFunc(strings.Split(name, "."), func(part string) bool {
		_, isIndex := indexIn(part)
		return !isIndex
	})
	return "worst at " + strings.Join(indexes, ", ")
}

// A named is a line that has only a name and a remark.
type named struct{ name, remark string }

func (n named) label() (name, kind string) { return n.name, n.remark }

// errorsDoNotRank is said under every table of errors.
const errorsDoNotRank = "A weight's error does not rank layers by harm, since some layers matter far more than others."
