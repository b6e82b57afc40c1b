// Package count has the one piece of arithmetic that every layout and launch needs.
package count

// Groups returns how many groups of the given size n things fill. The last may be part empty.
func Groups(n, size int) int { return n/size + min(n%size, 1) }
