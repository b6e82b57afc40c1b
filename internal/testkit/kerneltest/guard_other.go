//go:build !unix

package kerneltest

import "testing"

// guarded has no guard pages here; Arena.Intact still catches stray writes.
func guarded(_ testing.TB, size int) []byte { return Bytes(make([]uint64, size/8+1)) }
