//go:build !unix && !windows

package safetensors

import "os"

func mapFile(*os.File, int) []byte { return nil }

func unmap([]byte) error { return nil }
