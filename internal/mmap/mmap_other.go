//go:build !unix && !windows

package mmap

import "os"

func mapFile(*os.File, int) []byte { return nil }

// Unmap ends a mapping.
func Unmap([]byte) error { return nil }
