//go:build linux && (amd64 || arm64)

package fakecuda

import (
	"bytes"
	"strings"
	"unsafe"

	"github.com/half/half/gpu/internal/ptx"
)

type function struct {
	*ptx.Kernel
	name       string
	mostShared int
}

func (d *Driver) loadModule(result word, text string) word {
	if d.Edit != nil {
		text = d.Edit(text)
	}
	if d.Generation < 8 && strings.Contains(text, ".target sm_80") {
		return invalidPTX
	}
	if modules[text] == nil {
		parsed, err := ptx.Parse(text)
		if err != nil {
			d.t.Error(err)
			return invalidPTX
		}
		modules[text] = parsed
	}
	d.modules[d.create(result, "module")] = modules[text]
	return success
}

func (d *Driver) findFunction(result, module word, name string) word {
	kernel := d.modules[module][name]
	if d.live[module] != "module" || kernel == nil {
		return notFound
	}
	d.handles++
	*at[word](result) = d.handles
	d.functions[d.handles] = &function{Kernel: kernel, name: name, mostShared: 48 << 10}
	return success
}

func (d *Driver) launch(stream word, f *function, grid ptx.Grid, pointers word) word {
	if grid.Shared > f.mostShared {
		return invalidValue
	}
	d.Launches[f.name]++
	var params [][]byte
	for i, address := range unsafe.Slice(at[word](pointers), len(f.Params)) {
		params = append(params, bytes.Clone(hostBytes(address, word(f.Params[i]))))
	}
	return d.queue(stream, func() error { return f.Launch(d.memory, grid, params) })
}
