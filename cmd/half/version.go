package main

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/half/half/internal/isa"
)

const versionHelp = `Usage: half version

Prints the version of this program, the Go release and the system that it was
built for, and the CPU's features that its kernels use.
`

func version(args []string) error {
	if len(args) > 0 {
		return usageError("it takes no arguments")
	}
	own := "(unknown)"
	if info, isKnown := debug.ReadBuildInfo(); isKnown {
		own = info.Main.Version
	}
	_, err := fmt.Printf("half %s %s %s/%s, kernels %v\n", own, runtime.Version(), runtime.GOOS, runtime.GOARCH, isa.Current())
	return err
}
