// Package fault makes the errors that callers of package checkpoint tell apart.
package fault

import (
	"errors"
	"fmt"
)

// A classified error is its class to errors.Is, without the text of the class.
type classified struct {
	error
	class error
}

func (e classified) Unwrap() []error { return []error{e.error, e.class} }

// Of returns a formatted error that is also class.
func Of(class error, format string, args ...any) error {
	return classified{fmt.Errorf(format, args...), class}
}

// Unsupported returns a formatted error that is errors.ErrUnsupported.
func Unsupported(format string, args ...any) error { return Of(errors.ErrUnsupported, format, args...) }

// InTensor says which tensor an error is about. It returns nil for nil.
func InTensor(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("tensor %.200q: %w", name, err)
}
