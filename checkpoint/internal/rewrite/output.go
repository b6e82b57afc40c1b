package rewrite

import (
	"io"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// An output is a tensor to be written, and then its place.
type output struct {
	safetensors.Info
	size   int64 // Info cannot tell it for an unknown dtype.
	file   io.WriterAt
	offset int64
}

func newOutput(info safetensors.Info) *output { return &output{Info: info, size: info.Size()} }

func (o *output) entry() tensorfile.Entry {
	return tensorfile.Entry{Name: o.Name, DType: string(o.DType), Shape: o.Shape, Size: o.size}
}

// A sink gathers small writes that follow one another.
type sink struct {
	file   io.WriterAt
	offset int64
	held   []byte
}

// write puts data at an offset within an output. It holds on to it if the next write is likely to follow on.
func (s *sink) write(to *output, offset int64, data []byte) error {
	const enough = 256 << 10
	offset += to.offset
	follows := to.file == s.file && offset == s.offset+int64(len(s.held))
	if !follows {
		if err := s.flush(); err != nil {
			return err
		}
		s.file, s.offset = to.file, offset
	}
	if len(s.held) == 0 && len(data) >= enough {
		_, err := s.file.WriteAt(data, offset)
		s.offset += int64(len(data))
		return err
	}
	s.held = append(s.held, data...)
	if len(s.held) >= enough {
		return s.flush()
	}
	return nil
}

func (s *sink) flush() (err error) {
	if len(s.held) > 0 {
		_, err = s.file.WriteAt(s.held, s.offset)
	}
	s.offset += int64(len(s.held))
	s.held = s.held[:0]
	return err
}
