package rewrite

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/internal/tensorfile"
)

// newIndex returns the index with a new total size and map, and its other fields
// as they were. It returns nil for a model that has none.
func (r *rewrite) newIndex() ([]byte, error) {
	if r.model.Index == nil {
		return nil, nil
	}
	var index, metadata map[string]json.RawMessage
	if err := json.Unmarshal(r.model.Index.Text, &index); err != nil {
		return nil, fmt.Errorf("%s: %w", r.model.Entry, err)
	}
	if old := index["metadata"]; old != nil && json.Unmarshal(old, &metadata) != nil {
		return nil, fmt.Errorf("%s: metadata is not a JSON object", r.model.Entry)
	}
	if metadata == nil {
		metadata = map[string]json.RawMessage{}
	}
	shardOf, size, err := r.weightMap()
	if err != nil {
		return nil, err
	}
	metadata["total_size"] = fmt.Append(nil, size)
	index["metadata"], _ = json.Marshal(metadata) // It holds only what was read as JSON.
	if r.changesLayout {
		index["weight_map"], _ = json.Marshal(shardOf) // Strings always can be marshalled.
	}
	text, err := json.MarshalIndent(index, "", "  ")
	text = append(text, '\n')
	if len(text) > tensorfile.MaxHeader {
		return nil, fmt.Errorf("the index of the new model's %d tensors would be %d bytes, and no more than %d can be read",
			len(shardOf), len(text), tensorfile.MaxHeader)
	}
	return text, err
}

// weightMap returns the shard of each tensor that the new index lists, and the sum of their sizes.
func (r *rewrite) weightMap() (shardOf map[string]string, size int64, err error) {
	shardOf = map[string]string{}
	for _, j := range r.jobs {
		stored := j.Weight.Stored
		if !stored.IsOwn {
			continue
		}
		for _, out := range j.outputs {
			if shardOf[out.Name] != "" {
				return nil, 0, fault.InTensor(out.Name, errors.New("the name is repeated"))
			}
			shardOf[out.Name] = stored.Shard.Name
			size += out.size
		}
	}
	return shardOf, size, nil
}
