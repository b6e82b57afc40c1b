//go:build purego || !(amd64 || arm64)

package isa

// Available returns the levels that this build and CPU have, best first.
func Available() []Level { return []Level{Generic} }
