//go:build !linux

package kerneltest

import "testing"

// FirstReader needs Linux.
func FirstReader[T comparable](t *testing.T, _ int, _ func([]T)) string {
	t.Skip("needs Linux")
	return ""
}

// RequirePreemptible needs Linux.
func RequirePreemptible[D, S comparable](t *testing.T, _ func([]D, []S)) { t.Skip("needs Linux") }
