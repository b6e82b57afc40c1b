package safetensors

import (
	"errors"
	"fmt"
	"io"
)

// ErrNotFound is wrapped by the error for a name that a File does not hold.
var ErrNotFound = errors.New("not found")

var errTooLarge = errors.New("it is too large for this host's address space")

// FormatError says why a file is not a valid checkpoint.
type FormatError struct {
	File   string // the path; empty after NewFile, unless the reader has a Name method
	Tensor string // empty if no one tensor is at fault

	// Err is the cause. It wraps io.ErrUnexpectedEOF if the file is cut short,
	// and fs.ErrNotExist if a shard is missing.
	Err error
}

func (e *FormatError) Error() string {
	s := "safetensors: "
	if e.File != "" {
		s += e.File + ": "
	}
	if e.Tensor != "" {
		s += fmt.Sprintf("tensor %.200q: ", e.Tensor)
	}
	return s + fmt.Sprint(e.Err)
}

// Unwrap returns e.Err.
func (e *FormatError) Unwrap() error { return e.Err }

// shortError is io.ErrUnexpectedEOF with a count.
type shortError struct {
	missing int64
	atLeast bool // the header is not all there, so the data's size is unknown
}

func (e shortError) Error() string {
	count := fmt.Sprint(e.missing, " bytes are")
	if e.missing == 1 {
		count = "1 byte is"
	}
	if e.atLeast {
		count = "at least " + count
	}
	return "the file is cut short: " + count + " missing"
}

func (shortError) Unwrap() error { return io.ErrUnexpectedEOF }

// prefixed names the package in an error from elsewhere.
func prefixed(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("safetensors: %w", err)
}

func (i Info) wrap(err error) error { return fmt.Errorf("safetensors: tensor %q: %w", i.Name, err) }
