//go:build !unix

package atomicfile

import "io/fs"

func groupOf(fs.FileInfo) (group int, isKnown bool) { return 0, false }
