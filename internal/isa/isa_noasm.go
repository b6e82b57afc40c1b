//go:build purego || !(amd64 || arm64)

package isa

const vectorName = ""

// Available reports whether this build and CPU have vector kernels.
func Available() bool { return false }
