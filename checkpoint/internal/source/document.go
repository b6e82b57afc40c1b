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

// Exists is true of a file that cannot be read, too.
func (d Document) Exists() bool { return d.Text != nil || d.Err != nil }

// ReadDocument reads the file of this name in dir, if there is one.
func ReadDocument(dir, name string) Document {
	d := Document{Name: name}
	path := ospath.Join(dir, name)
	if !ospath.Exists(path) {
		return d
	}
	d.Text, d.Err = readLimited(path)
	if d.Err == nil {
		d.Err = d.Text.Check()
	}
	if d.Err != nil {
		d.Err = fmt.Errorf("%s cannot be read: %w", path, d.Err)
	}
	return d
}

func readLimited(path string) ([]byte, error) {
	switch stat, err := os.Stat(path); {
	case err != nil:
		return nil, err
	case !stat.Mode().IsRegular():
		return nil, errors.New("it is not a regular file")
	case stat.Size() > MaxDocument:
		return nil, fmt.Errorf("it is %d bytes, and the limit is %d MiB", stat.Size(), MaxDocument>>20)
	}
	return os.ReadFile(path)
}
