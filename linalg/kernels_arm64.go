//go:build !purego

package linalg

import "github.com/half/half/internal/isa"

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it
