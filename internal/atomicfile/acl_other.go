//go:build !linux

package atomicfile

import "io/fs"

// withinACL returns the mode as it is. Only Linux's ACLs are read.
func withinACL(_ string, mode fs.FileMode) fs.FileMode { return mode }
