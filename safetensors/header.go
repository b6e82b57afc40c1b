package safetensors

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/half/half/internal/strictjson"
	"github.com/half/half/internal/tensorfile"
)

// An entry is a tensor in a shard. Its offsets count from the start of the data.
type entry struct {
	Info
	begin, end int64
	shard      *shard
}

// A header is the tensors of one file, sorted by name, and its metadata.
type header struct {
	entries  []*entry
	metadata map[string]string
}

// parseHeader checks text against the dataSize bytes that follow it. The caller
// fills in the error's File.
func parseHeader(text []byte, dataSize int64) (h header, _ *FormatError) {
	var current string // the tensor being read
	var hasMetadata bool
	var fields [len(fieldNames)][]byte
	err := strictjson.ReadDocument(text, "the header", func(t strictjson.Tokens, name string) (err error) {
		if name == tensorfile.MetadataKey {
			if hasMetadata {
				return errors.New(name + " is repeated")
			}
			hasMetadata = true
			h.metadata, err = t.StringMap(name, tensorfile.MaxMetadataKeys)
			return err
		}
		e := &entry{Info: Info{Name: name}}
		h.entries = append(h.entries, e)
		if err = t.Fields("its entry", fieldNames[:], fields[:]); err == nil {
			err = e.parse(fields)
		}
		if err != nil {
			current = name
		}
		return err
	})
	if err != nil {
		return h, &FormatError{Tensor: current, Err: err}
	}
	byOffset := slices.Clone(h.entries)
	slices.SortFunc(h.entries, func(a, b *entry) int { return strings.Compare(a.Name, b.Name) })
	for i := 1; i < len(h.entries); i++ {
		if name := h.entries[i].Name; name == h.entries[i-1].Name {
			return h, &FormatError{Tensor: name, Err: errors.New("the name is repeated")}
		}
	}
	return h, checkTiling(byOffset, dataSize)
}

var fieldNames = [...]string{"dtype", "shape", "data_offsets"}

func (e *entry) parse(fields [len(fieldNames)][]byte) (err error) {
	for i, field := range fieldNames {
		if fields[i] == nil {
			return fmt.Errorf("the field %s is missing", field)
		}
	}
	e.DType = DType(strictjson.Unquote(fields[0]))
	if e.DType == "" {
		return errors.New("dtype is empty or not a string")
	}
	e.DType = cmp.Or(DType(e.DType.facts().Name), e.DType) // one copy of each, which stays in the cache
	if e.Shape, err = counts[int](fields[1], "shape", strconv.IntSize-1); err != nil {
		return err
	}
	offsets, err := counts[int64](fields[2], "data_offsets", 63)
	switch {
	case err != nil:
		return err
	case len(offsets) != 2:
		return fmt.Errorf("data_offsets must hold two numbers, not %d", len(offsets))
	case offsets[1] < offsets[0]:
		return fmt.Errorf("data_offsets %v end before they begin", offsets)
	}
	e.begin, e.end = offsets[0], offsets[1]
	return tensorfile.CheckSize(string(e.DType), e.Shape, e.end-e.begin)
}

// checkTiling checks that the tensors cover the data exactly. It reorders them.
func checkTiling(entries []*entry, dataSize int64) *FormatError {
	slices.SortFunc(entries, func(a, b *entry) int { return cmp.Or(cmp.Compare(a.begin, b.begin), cmp.Compare(a.end, b.end)) })
	var end int64
	for i, e := range entries {
		if e.begin > end {
			return &FormatError{Tensor: e.Name, Err: fmt.Errorf("a hole of %d bytes comes before its data", e.begin-end)}
		}
		if e.begin < end {
			return &FormatError{Tensor: e.Name, Err: fmt.Errorf("its data overlaps that of %.200q", entries[i-1].Name)}
		}
		end = e.end
	}
	if end > dataSize {
		first := slices.IndexFunc(entries, func(e *entry) bool { return e.end > dataSize })
		return &FormatError{Tensor: entries[first].Name, Err: shortError{missing: end - dataSize}}
	}
	if end < dataSize {
		return &FormatError{Err: fmt.Errorf("%d trailing bytes belong to no tensor", dataSize-end)}
	}
	return nil
}

func findEntry(sorted []*entry, name string) *entry {
	byName := func(e *entry, name string) int { return strings.Compare(e.Name, name) }
	if i, found := slices.BinarySearchFunc(sorted, name, byName); found {
		return sorted[i]
	}
	return nil
}

// counts returns a field that is an array of whole numbers below 2^bits. The
// decoder has checked its syntax, and any other kind of item fails at its first byte.
func counts[T int | int64](array []byte, what string, bits int) ([]T, error) {
	if array[0] != '[' {
		return nil, fmt.Errorf("%s is not a JSON array", what)
	}
	values := make([]T, 0, 2)
	for item := range bytes.FieldsFuncSeq(array[1:len(array)-1], func(c rune) bool { return c == ',' || c <= ' ' }) {
		n, err := strconv.ParseUint(string(item), 10, bits)
		switch {
		case len(values) == tensorfile.MaxDimensions:
			return nil, fmt.Errorf("%s has more than the limit of %d dimensions", what, tensorfile.MaxDimensions)
		case err == nil:
			values = append(values, T(n))
		case item[0] == '-':
			return nil, fmt.Errorf("%s holds %.30s, which is negative", what, item)
		case errors.Is(err, strconv.ErrRange):
			return nil, fmt.Errorf("%s holds %.30s, which overflows", what, item)
		case '0' <= item[0] && item[0] <= '9':
			return nil, fmt.Errorf("%s holds %.30s, which is not an integer", what, item)
		default:
			return nil, fmt.Errorf("%s holds something that is not a number", what)
		}
	}
	return values, nil
}
