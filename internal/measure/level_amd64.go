//go:build !purego

package measure

import "github.com/half/half/internal/isa"

var level = &isa.Current //nolint:unused // assembly reads it
