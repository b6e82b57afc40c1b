//go:build purego || !amd64

package linalg

// No level of this build multiplies pairs, so these are never called.

func pairColumns(grid, view, int, int) int { return 0 }

func pairRows(grid, view, int, int) int { return 0 }

func multiplyPairs(grid, []float32, grid, int, int, bool, *lookahead) {}
