//go:build !purego

package integers

import "github.com/half/half/internal/isa"

var missingFeatures = &isa.Missing //nolint:unused // assembly reads it
