package mmap

import "golang.org/x/sys/unix"

// Without this flag, Linux refuses a writable mapping larger than its memory.
const mapNoReserve = unix.MAP_NORESERVE
