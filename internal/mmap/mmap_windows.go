package mmap

import (
	"os"
	"runtime"
	"unsafe"

	"golang.org/x/sys/windows"
)

// mapFile returns a private copy-on-write mapping, or nil.
func mapFile(file *os.File, size int) []byte {
	handle, err := windows.CreateFileMapping(windows.Handle(file.Fd()), nil, windows.PAGE_WRITECOPY, 0, 0, nil)
	runtime.KeepAlive(file)
	if err != nil {
		return nil
	}
	address, err := windows.MapViewOfFile(handle, windows.FILE_MAP_COPY, 0, 0, uintptr(size))
	_ = windows.CloseHandle(handle) // the view holds its own reference
	if err != nil {
		return nil
	}
	// The address is not Go's memory, so it is sound as a pointer.
	return unsafe.Slice(*(**byte)(unsafe.Pointer(&address)), size)
}

// Unmap ends a mapping.
func Unmap(mapping []byte) error {
	return windows.UnmapViewOfFile(uintptr(unsafe.Pointer(&mapping[0])))
}
