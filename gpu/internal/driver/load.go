//go:build linux && (amd64 || arm64)

package driver

import (
	"fmt"
	"reflect"

	"github.com/ebitengine/purego"
)

// Load fills a struct of funcs from a library. Each field's tag is its symbol.
// The library stays loaded, since drivers leave threads running in it.
func Load[Table any](library string) (*Table, error) {
	handle, err := purego.Dlopen(library, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return nil, err
	}
	table := new(Table)
	for field, value := range reflect.ValueOf(table).Elem().Fields() {
		symbol, err := purego.Dlsym(handle, field.Tag.Get("c"))
		if err != nil {
			return nil, fmt.Errorf("%s is too old: %w", library, err)
		}
		purego.RegisterFunc(value.Addr().Interface(), symbol)
	}
	return table, nil
}
