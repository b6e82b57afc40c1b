package checkpoint

import (
	"errors"
	"fmt"
)

// A classified error is its class to errors.Is, without that one's text.
type classified struct {
	error
	class error
}

func (e classified) Unwrap() []error { return []error{e.error, e.class} }

func unsupported(cause string) error { return classified{errors.New(cause), errors.ErrUnsupported} }

func inTensor(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tensor %.200q: %w", name, err)
}
