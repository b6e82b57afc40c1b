//go:build !(linux || darwin || freebsd || netbsd || openbsd)

package atomicfile

func lockFolder(string, bool) (unlock func(), isHeld bool) { return func() {}, false }
