package main

import (
	"cmp"
	"io"
)

// writeBehind runs write beside a goroutine that passes its bytes on to w.
// Writing takes about as long as reading and converting together.
func writeBehind(w io.Writer, write func(io.Writer) error) error {
	const buffers, size = 4, 1 << 20
	r := relay{full: make(chan []byte, buffers), empty: make(chan []byte, buffers)}
	for range buffers {
		r.empty <- make([]byte, 0, size)
	}
	go func() {
		defer close(r.empty)
		for buffer := range r.full {
			if _, r.err = w.Write(buffer); r.err != nil {
				return
			}
			r.empty <- buffer[:0]
		}
	}()
	err := write(&r)
	if err == nil {
		r.send()
	}
	close(r.full)
	for range r.empty {
		// This waits for the goroutine.
	}
	return cmp.Or(err, r.err)
}

type relay struct {
	full, empty chan []byte
	filling     []byte
	err         error // the goroutine's, to be read once it has closed empty
}

func (r *relay) Write(p []byte) (n int, err error) {
	for n < len(p) {
		if len(r.filling) == cap(r.filling) {
			r.send()
			if r.filling = <-r.empty; r.filling == nil {
				return n, r.err
			}
		}
		taken := min(len(p)-n, cap(r.filling)-len(r.filling))
		r.filling, n = append(r.filling, p[n:n+taken]...), n+taken
	}
	return n, nil
}

func (r *relay) send() {
	if len(r.filling) > 0 {
		r.full <- r.filling
	}
}
