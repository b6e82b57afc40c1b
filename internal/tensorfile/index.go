package tensorfile

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/half/half/internal/strictjson"
)

// IsIndex reports whether a path names the index of a sharded checkpoint.
func IsIndex(path string) bool { return strings.EqualFold(filepath.Ext(path), ".json") }

// An Index says which shard holds each tensor.
type Index struct {
	Text    []byte
	ShardOf map[string]string // as it is spelt there
}

// ReadIndex returns a *fs.PathError, or what is wrong with the file. Text is set if it was read.
func ReadIndex(file string) (index Index, err error) {
	const key = "weight_map"
	switch stat, err := os.Stat(file); {
	case err != nil:
		return index, err
	case !stat.Mode().IsRegular():
		return index, errors.New("it is not a regular file")
	case stat.Size() > MaxHeader:
		return index, fmt.Errorf("%d bytes is too large for an index", stat.Size())
	}
	if index.Text, err = os.ReadFile(file); err != nil {
		return index, err
	}
	index.Text = bytes.TrimPrefix(index.Text, []byte("\ufeff"))
	err = strictjson.ReadDocument(index.Text, "the index", func(t strictjson.Tokens, name string) (err error) {
		if name != key {
			return t.Skip()
		}
		if index.ShardOf != nil {
			return errors.New(key + " is repeated")
		}
		index.ShardOf, err = t.StringMap(key, math.MaxInt)
		return err
	})
	if err == nil && index.ShardOf == nil {
		err = errors.New("the index has no " + key)
	}
	return index, err
}

// ShardName cleans a shard's name, and reports whether it stays in the index's
// folder. That is by spelling alone, since the Hugging Face cache is made of links that do leave.
func ShardName(spelt string) (name string, isInside bool) {
	return path.Clean(spelt), filepath.IsLocal(filepath.FromSlash(spelt))
}

// Shards returns the sorted names of those that are inside the folder.
func (x Index) Shards() []string {
	names := map[string]bool{}
	for _, spelt := range x.ShardOf {
		if name, isInside := ShardName(spelt); isInside {
			names[name] = true
		}
	}
	return slices.Sorted(maps.Keys(names))
}
