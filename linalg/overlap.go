package linalg

import "unsafe"

// A call that wrote over its own input would give wrong results, so each checks for that first.
// It compares addresses. They are taken together, with no call between that could move a stack.

const outputOverlapsInput = "linalg: the output shares memory with an input"

// overlap reports whether two slices share any memory.
func overlap[D, S Element](dst []D, src []S) bool {
	to, from := uintptr(unsafe.Pointer(unsafe.SliceData(dst))), uintptr(unsafe.Pointer(unsafe.SliceData(src)))
	toEnd, fromEnd := to+uintptr(len(dst))*unsafe.Sizeof(dst[0]), from+uintptr(len(src))*unsafe.Sizeof(src[0])
	return max(to, from) < min(toEnd, fromEnd)
}

// checkApart panics if they do.
func checkApart[D, S Element](dst []D, src []S) {
	if overlap(dst, src) {
		panic(outputOverlapsInput)
	}
}

// checkSameOrApart is checkApart for an element-wise call, whose output may be exactly an input. The lengths must be equal.
func checkSameOrApart[D, S Element](dst []D, src []S) {
	isSame := unsafe.Pointer(unsafe.SliceData(dst)) == unsafe.Pointer(unsafe.SliceData(src))
	if !isSame || unsafe.Sizeof(dst[0]) != unsafe.Sizeof(src[0]) {
		checkApart(dst, src)
	}
}

// A footprint is the memory of a matrix: runs of size bytes, which start pitch bytes apart.
type footprint struct {
	start             unsafe.Pointer
	runs, size, pitch int
}

func footprintOf(s []float32) footprint {
	return footprint{unsafe.Pointer(unsafe.SliceData(s)), 1, 4 * len(s), 4 * len(s)}
}

// footprint returns the memory of the first rows×cols.
func (v view) footprint(rows, cols int) footprint {
	if v.isTurned {
		rows, cols = cols, rows
	}
	return footprint{v.Start, rows, cols * v.Kind.Size(), v.pitch()}
}

// span returns the bytes from the start of the first run to the end of the last. Without a run it is 0 or less.
func (f footprint) span() int { return (f.runs-1)*f.pitch + f.size }

// checkApartFrom panics if two footprints share a byte.
func (f footprint) checkApartFrom(other footprint) {
	distance := int(uintptr(other.start) - uintptr(f.start))
	if distance < f.span() && -distance < other.span() {
		f.checkRunsApart(other, distance)
	}
}

// checkRunsApart goes through the runs of two footprints that lie among each other, as two windows of one matrix do.
// The other starts distance bytes after f.
func (f footprint) checkRunsApart(other footprint, distance int) {
	if f.size == 0 || other.size == 0 {
		return
	}
	ours, theirs := 0, distance
	for f.runs > 0 && other.runs > 0 {
		switch {
		case ours+f.size <= theirs:
			ours += f.pitch
			f.runs--
		case theirs+other.size <= ours:
			theirs += other.pitch
			other.runs--
		default:
			panic(outputOverlapsInput)
		}
	}
}

// checkApartFrom panics if an output shares memory with the weights.
func (w *weights) checkApartFrom(out footprint) {
	m := w.packed
	if m == nil {
		out.checkApartFrom(w.footprint(w.rows, w.cols))
		return
	}
	// Only the scales have the type of an output, but half.ViewBytes can lay codes over one too.
	if out.reaches(m.Scales) || out.reachesBytes(m.Codes.Data) || out.reachesBytes(m.ScaleCodes.Data) {
		w.checkApartFromWindow(out)
	}
}

func (f footprint) reaches(scales []float32) bool {
	return f.reachesBytes(unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(scales))), 4*len(scales)))
}

// reachesBytes reports whether some of the bytes lie between the footprint's start and its end.
func (f footprint) reachesBytes(data []byte) bool {
	distance := int(uintptr(unsafe.Pointer(unsafe.SliceData(data))) - uintptr(f.start))
	return distance < f.span() && -distance < len(data)
}

// checkApartFromWindow looks at just the codes and scales that a view of packed weights reads.
func (w *weights) checkApartFromWindow(out footprint) {
	if w.isEmpty() {
		return
	}
	for _, part := range w.packed.Parts(w.window(w.rows, w.cols)) {
		out.checkApartFrom(footprint{part.Start, part.Rows, part.Size, part.Pitch})
	}
}
