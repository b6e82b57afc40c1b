package tensorfile

import (
	"bufio"
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Entry is a tensor to be written. Its Size is given, since the dtype may be unknown.
type Entry struct {
	Name, DType string
	Shape       []int
	Size        int64
}

// A Layout is a file but for its data, with the bytes that the reference implementation gives it.
type Layout struct {
	Header []byte // everything before the data
	Order  []int  // the index of each entry, in file order
}

// Lay refuses what could not be read back.
func Lay(entries []Entry, metadata map[string]string) (Layout, error) {
	if len(metadata) > MaxMetadataKeys {
		return Layout{}, fmt.Errorf("the metadata has more than the limit of %d keys", MaxMetadataKeys)
	}
	order, ranks := make([]int, len(entries)), make([]int, len(entries))
	for i, e := range entries {
		if err := e.check(); err != nil {
			return Layout{}, e.wrap(err)
		}
		order[i], ranks[i] = i, rank(e.DType)
	}
	slices.SortFunc(order, func(i, j int) int { return strings.Compare(entries[i].Name, entries[j].Name) })
	for i := 1; i < len(order); i++ {
		if e := entries[order[i]]; e.Name == entries[order[i-1]].Name {
			return Layout{}, e.wrap(errors.New("the name is repeated"))
		}
	}
	// The widest dtypes come first, so every tensor is aligned.
	slices.SortFunc(order, func(i, j int) int {
		return cmp.Or(ranks[j]-ranks[i], strings.Compare(entries[i].Name, entries[j].Name))
	})
	header, err := encodeHeader(entries, order, metadata)
	return Layout{header, order}, err
}

// Write checks everything first, then calls fill with the index of each entry, in file order.
func Write(w io.Writer, entries []Entry, metadata map[string]string, fill func(int, io.Writer) error) error {
	layout, err := Lay(entries, metadata)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(w, 32<<10)
	if _, err := buffered.Write(layout.Header); err != nil {
		return err
	}
	for _, i := range layout.Order {
		part := exactWriter{w: buffered, want: entries[i].Size}
		if err := fill(i, &part); err != nil {
			return entries[i].wrap(err)
		}
		if err := part.verdict(); err != nil {
			return entries[i].wrap(err)
		}
	}
	return buffered.Flush()
}

func (e Entry) check() error {
	switch {
	case e.Name == MetadataKey:
		return errors.New("the name is reserved for metadata")
	case !utf8.ValidString(e.Name) || !utf8.ValidString(e.DType):
		return errors.New("the name or dtype is not valid UTF-8")
	case len(e.Shape) > MaxDimensions:
		return fmt.Errorf("the shape has more than the limit of %d dimensions", MaxDimensions)
	case e.DType == "":
		return errors.New("the dtype is empty")
	}
	return CheckSize(e.DType, e.Shape, e.Size)
}

func (e Entry) wrap(err error) error { return fmt.Errorf("tensor %q: %w", e.Name, err) }

// encodeHeader returns everything before the data.
func encodeHeader(entries []Entry, order []int, metadata map[string]string) ([]byte, error) {
	size := 2 * PrefixLen
	for _, e := range entries {
		size += len(e.Name) + len(`"":{"dtype":"BF16","shape":[4096,4096],"data_offsets":[1000000000,1000000000]},`)
	}
	b := append(make([]byte, PrefixLen, size), '{')
	if metadata != nil {
		b = append(appendKey(b, MetadataKey), '{')
		for _, key := range slices.Sorted(maps.Keys(metadata)) {
			if !utf8.ValidString(key) || !utf8.ValidString(metadata[key]) {
				return nil, fmt.Errorf("metadata %q is not valid UTF-8", key)
			}
			b = appendString(appendKey(b, key), metadata[key])
		}
		b = append(b, '}')
	}
	var offset int64
	for _, i := range order {
		e := entries[i]
		if e.Size > math.MaxInt64-PrefixLen-MaxHeader-offset {
			return nil, e.wrap(errors.New("the size of the file overflows"))
		}
		b = appendString(appendKey(append(appendKey(b, e.Name), '{'), "dtype"), e.DType)
		b = append(appendKey(b, "shape"), '[')
		for _, dimension := range e.Shape {
			b = strconv.AppendInt(appendComma(b), int64(dimension), 10)
		}
		b = strconv.AppendInt(append(b, `],"data_offsets":[`...), offset, 10)
		b = append(strconv.AppendInt(append(b, ','), offset+e.Size, 10), "]}"...)
		offset += e.Size
	}
	b = append(b, '}')
	for len(b)%8 != 0 {
		b = append(b, ' ')
	}
	if len(b)-PrefixLen > MaxHeader {
		return nil, fmt.Errorf("the header is %d bytes, and the format allows %d", len(b)-PrefixLen, MaxHeader)
	}
	binary.LittleEndian.PutUint64(b, uint64(len(b)-PrefixLen))
	return b, nil
}

func appendComma(b []byte) []byte {
	if last := b[len(b)-1]; last == '{' || last == '[' {
		return b
	}
	return append(b, ',')
}

func appendKey(b []byte, key string) []byte { return append(appendString(appendComma(b), key), ':') }

// appendString escapes only what JSON must. encoding/json would also escape
// U+2028 and U+2029, which the reference does not.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, c := range []byte(s) {
		switch i := strings.IndexByte("\"\\\b\f\n\r\t", c); {
		case i >= 0:
			b = append(b, '\\', `"\bfnrt`[i])
		case c < ' ':
			b = fmt.Appendf(b, `\u%04x`, c)
		default:
			b = append(b, c)
		}
	}
	return append(b, '"')
}

// exactWriter refuses bytes beyond a tensor's size, and remembers any error, in
// case fill drops it.
type exactWriter struct {
	w         io.Writer
	want, got int64
	err       error
}

func (e *exactWriter) Write(p []byte) (n int, err error) {
	e.got += int64(len(p))
	if e.err == nil && e.got <= e.want {
		n, e.err = e.w.Write(p)
		return n, e.err
	}
	return 0, e.verdict()
}

func (e *exactWriter) verdict() error {
	if e.err == nil && e.got != e.want {
		return fmt.Errorf("it takes %d bytes, but was given %d", e.want, e.got)
	}
	return e.err
}
