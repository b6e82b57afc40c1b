// Package mmap maps files privately: changes never reach the file.
package mmap

import (
	"math"
	"os"
)

// File returns the first size bytes of a file, or nil if they cannot be mapped.
func File(file *os.File, size int64) []byte {
	// A mapping past the end of a file faults, where reading gives an error.
	if stat, err := file.Stat(); err != nil || stat.Size() < size || size > math.MaxInt {
		return nil
	}
	return mapFile(file, int(size))
}
