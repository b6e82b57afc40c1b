package source

import (
	"errors"
	"fmt"
	"os"

	"github.com/half/half/checkpoint/internal/jsonedit"
	"github.com/half/half/internal/ospath"
)

const (
	// ConfigName is the name of transformers' config.
	ConfigName = "config.json"
	// ParamsName is that of Mistral's.
	ParamsName = "params.json"
	// MistralStem starts the names of the weights that ParamsName goes with.
	MistralStem = "consolidated"
)

// MaxDocument is the most bytes that a config may have. The longest real ones list
// every expert of a model, in a few megabytes.
const MaxDocument = 16 << 20

// A Document is a JSON file that describes a model.
type Document struct {
	Name string
	Text jsonedit.Object // nil if there is no such file, or if it cannot be read whole
	Err  error           // why the file is not a JSON object, or cannot be read
}

// Exists reports whether there is such a file, even one that cannot be read.
func (d Document) Exists() bool { return d.Text != nil || d.Err != nil }

// Document returns the config of this name that goes with the model.
func (s *Source) Document(name string) Document {
	text, isPlanned := s.planned[name]
	if !isPlanned {
		return ReadDocument(s.Dir(), name)
	}
	return newDocument(s.Dir(), name, text, checkSize(int64(len(text))))
}

// ReadDocument reads the file of this name in dir, if there is one. A failure to find out is an error too.
func ReadDocument(dir, name string) Document {
	path := ospath.Join(dir, name)
	if _, err := os.Lstat(path); ospath.IsAbsent(err) {
		return Document{Name: name}
	}
	text, err := readLimited(path)
	return newDocument(dir, name, text, err)
}

func newDocument(dir, name string, text jsonedit.Object, err error) Document {
	if err != nil {
		text = nil
	} else {
		err = text.Check()
	}
	if err != nil {
		err = fmt.Errorf("%s cannot be read: %w", ospath.Join(dir, name), err)
	}
	return Document{name, text, err}
}

func checkSize(size int64) error {
	if size > MaxDocument {
		return fmt.Errorf("it is %d bytes, and the limit is %d MiB", size, MaxDocument>>20)
	}
	return nil
}

func readLimited(path string) ([]byte, error) {
	switch stat, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case stat.Size() > MaxDocument:
		return nil, checkSize(stat.Size())
	}
	return os.ReadFile(path)
}
