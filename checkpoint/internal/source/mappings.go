package source

import (
	"errors"
	"os"
	"sync"

	"github.com/half/half/internal/mmap"
)

// Mappings maps each shard when it is first wanted. Unlike package safetensors, it
// also gives codes that lie in misaligned words, as MLX's do. The zero value is ready.
type Mappings struct {
	mutex sync.Mutex
	of    map[*Shard][]byte
}

// Bytes returns all of a tensor's, or nil if its file cannot be mapped.
func (m *Mappings) Bytes(t *Tensor) []byte {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	r, err := t.Shard.File.Reader(t.Name)
	if err != nil {
		return nil // Reading will give the error.
	}
	outer, start, size := r.Outer()
	mapping, wasTried := m.of[t.Shard]
	if file, isFile := outer.(*os.File); isFile && !wasTried {
		mapping = mmap.File(file, t.Shard.Stat.Size())
		if m.of == nil {
			m.of = map[*Shard][]byte{}
		}
		m.of[t.Shard] = mapping
	}
	if start+size > int64(len(mapping)) {
		return nil
	}
	return mapping[start : start+size]
}

// Close unmaps every shard.
func (m *Mappings) Close() (err error) {
	m.mutex.Lock()
	defer m.mutex.Unlock()
	for _, mapping := range m.of {
		if mapping != nil {
			err = errors.Join(err, mmap.Unmap(mapping))
		}
	}
	m.of = nil
	return err
}
