package safetensors

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/half/half/internal/mmap"
	"github.com/half/half/internal/tensorfile"
)

// A shard is one file of a checkpoint, which may be its only one.
type shard struct {
	header
	path      string // for errors
	name      string // within the checkpoint's folder
	reader    io.ReaderAt
	dataStart int64
	mapping   []byte   // nil if tensors are read
	owned     *os.File // nil if the reader is the caller's
}

func openShard(path, name string, isMapped bool) (*shard, error) {
	size, err := sizeOfRegular(path)
	if err != nil {
		return nil, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	s := &shard{path: path, name: name, reader: file, owned: file}
	if err := s.readHeader(size, isMapped); err != nil {
		_ = file.Close() // it was only read
		return nil, err
	}
	return s, nil
}

// sizeOfRegular comes before opening, which would block on a named pipe.
func sizeOfRegular(path string) (int64, error) {
	stat, err := os.Stat(path)
	if err != nil {
		return 0, err
	}
	if !stat.Mode().IsRegular() {
		return 0, &FormatError{File: path, Err: errors.New("it is not a regular file")}
	}
	return stat.Size(), nil
}

func (s *shard) readHeader(size int64, isMapped bool) error {
	length, err := s.readHeaderLength(size)
	if err != nil {
		return err
	}
	text := make([]byte, length)
	if err := s.readAt(text, tensorfile.PrefixLen, ""); err != nil {
		return err
	}
	s.dataStart = tensorfile.PrefixLen + length
	var fault *FormatError
	s.header, fault = parseHeader(text, size-s.dataStart)
	if fault != nil {
		fault.File = s.path
		return fault
	}
	for _, e := range s.entries {
		e.shard = s
	}
	if file, isFile := s.reader.(*os.File); isMapped && isFile {
		s.mapping = mmap.File(file, size)
	}
	return nil
}

func (s *shard) readHeaderLength(size int64) (int64, error) {
	fail := func(err error) (int64, error) { return 0, &FormatError{File: s.path, Err: err} }
	if size < tensorfile.PrefixLen {
		return fail(shortError{tensorfile.PrefixLen - max(size, 0), true})
	}
	start := make([]byte, tensorfile.PrefixLen)
	if err := s.readAt(start, 0, ""); err != nil {
		return 0, err
	}
	length, room := binary.LittleEndian.Uint64(start), uint64(size-tensorfile.PrefixLen)
	switch {
	case length <= min(room, tensorfile.MaxHeader):
		return int64(length), nil
	case length <= tensorfile.MaxHeader && room == 0:
		return fail(shortError{int64(length), true})
	}
	start = make([]byte, min(size, telling))
	if err := s.readAt(start, 0, ""); err != nil {
		return 0, err
	}
	possible := length <= tensorfile.MaxHeader
	if err := recognize(start); err != nil && (!possible || start[tensorfile.PrefixLen] != '{') {
		return fail(err)
	}
	if possible {
		return fail(shortError{int64(length - room), true})
	}
	return fail(fmt.Errorf("this is not safetensors: its header would be %d bytes, and the format allows %d",
		length, tensorfile.MaxHeader))
}

// readAt fills p, on behalf of the named tensor or of the header.
func (s *shard) readAt(p []byte, offset int64, tensor string) error {
	if len(p) == 0 {
		return nil
	}
	n, err := s.reader.ReadAt(p, offset)
	switch {
	case n == len(p):
		return nil
	case err == nil || errors.Is(err, io.EOF):
		return &FormatError{File: s.path, Tensor: tensor, Err: shortError{int64(len(p) - n), true}}
	}
	return prefixed(err)
}

func (s *shard) close() (err error) {
	if s.mapping != nil {
		err = mmap.Unmap(s.mapping)
	}
	if s.owned != nil {
		err = errors.Join(err, s.owned.Close())
	}
	return err
}
