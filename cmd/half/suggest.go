package main

import (
	"maps"
	"slices"
	"strings"
)

// nearestCommand returns the command that a mistyped name is most like, or "" if none is close.
func nearestCommand(typed string) (nearest string) {
	typed = strings.ToLower(strings.TrimLeft(typed, "-"))
	least := 1 + min(len(typed)/2, 3) // A longer word may have more slips.
	for _, name := range slices.Sorted(maps.Keys(commands)) {
		edits := editsBetween(typed, name)
		if len(typed) >= 3 && strings.HasPrefix(name, typed) {
			edits = 0
		}
		if edits < least {
			nearest, least = name, edits
		}
	}
	return nearest
}

// editsBetween returns how few bytes must be added, dropped or changed to make one word the other.
func editsBetween(a, b string) int {
	edits := make([]int, len(b)+1) // from the part of a so far to each start of b
	for j := range edits {
		edits[j] = j
	}
	for i := range len(a) {
		diagonal := edits[0]
		edits[0]++
		for j := range len(b) {
			changed := diagonal
			if a[i] != b[j] {
				changed++
			}
			diagonal = edits[j+1]
			edits[j+1] = min(changed, edits[j]+1, edits[j+1]+1)
		}
	}
	return edits[len(b)]
}
