//go:build !(linux && (amd64 || arm64))

package driver

import "fmt"

// Load fails on this system.
func Load[Table any](library string) (*Table, error) {
	return nil, fmt.Errorf("%s is loaded only on Linux, on amd64 and arm64", library)
}

// KeepSignals has nothing to do, since no library is loaded.
func KeepSignals() (restore func()) { return func() {} }
