//go:build !purego

package mx

import "github.com/half/half/internal/isa"

var level = &isa.Current //nolint:unused // assembly reads it
