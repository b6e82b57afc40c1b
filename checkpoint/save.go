package checkpoint

import (
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/half/half"
	"github.com/half/half/checkpoint/internal/convention"
	"github.com/half/half/checkpoint/internal/family"
	"github.com/half/half/checkpoint/internal/fault"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat/mx"
	"github.com/half/half/safetensors"
)

// Save writes one safetensors file, with each weight in its stored form: plain, or as
// codes and scales. [Open] gives them back under the same names, with the same values.
// A view is saved without the rest of its matrix. The file is replaced as by [safetensors.Save].
//
// A plain matrix is a tensor that any reader knows. So is a layer named x.weight in
// FP8 (with one scale, one for each row, or tiles of 128×128), MXFP8, MXFP4 or
// NVFP4. Anything else has a form of its own, which the file's metadata describes.
//
// It is an error if a weight is nil, or of a type that embeds an Operator, or if
// it is a view whose stored rows are not whole bytes. Nothing is written then.
func Save(path string, weights map[string]linalg.Operator) error {
	return SaveWith(path, weights, nil, nil)
}

// SaveWith is [Save] with other tensors and metadata in the same file, such as the ids and the links
// that go with a [linalg.Store]. So they are all replaced together, or not at all. Package safetensors reads them back.
//
// It is also an error if two of the weights and tensors have one name. The key "half.weights" of the
// metadata describes the weights, and is written anew, so the metadata of an opened file can be passed on.
func SaveWith(path string, weights map[string]linalg.Operator, tensors []safetensors.Tensor, metadata map[string]string) error {
	f := savedFile{tensors: slices.Clone(tensors), manifest: convention.Manifest{}, isTaken: map[string]bool{}}
	weightNames := slices.Sorted(maps.Keys(weights))
	for _, name := range weightNames {
		f.isTaken[name] = true
	}
	for _, t := range tensors {
		if f.isTaken[t.Name] {
			return fault.InTensor(t.Name, errors.New("another weight or tensor has the same name"))
		}
		f.isTaken[t.Name] = true
	}
	f.names = slices.Sorted(maps.Keys(f.isTaken))
	f.isTaken[tensorfile.MetadataKey] = true
	for _, name := range weightNames {
		if err := f.add(name, weights[name]); err != nil {
			return fault.InTensor(name, err)
		}
	}
	allMetadata := map[string]string{"format": "pt"} // transformers reads only a file that has this.
	maps.Copy(allMetadata, metadata)
	allMetadata[convention.ManifestKey] = f.manifest.String()
	return safetensors.Save(path, f.tensors, allMetadata)
}

// A savedFile is the contents of one, as they are gathered.
type savedFile struct {
	names    []string // of the weights and the other tensors, sorted
	isTaken  map[string]bool
	tensors  []safetensors.Tensor
	manifest convention.Manifest
}

func (f *savedFile) add(name string, w linalg.Operator) error {
	if store, isStore := w.(*linalg.Store); isStore && store != nil {
		rows, _ := store.Dims()
		w = store.Slice(0, rows)
	}
	if holder, isHolder := w.(scaled.Holder); isHolder {
		if m, window, isTransposed := holder.Packed(); m != nil {
			return f.addPacked(name, m, window, isTransposed)
		}
	}
	s, err := linalg.StorageOf(w)
	switch plain := s.Plain.(type) {
	case linalg.Matrix[half.Half]:
		return addPlain(f, name, plain, s.Transposed)
	case linalg.Matrix[half.BF16]:
		return addPlain(f, name, plain, s.Transposed)
	case linalg.Matrix[float32]:
		return addPlain(f, name, plain, s.Transposed)
	}
	return err
}

// freeName returns a name that starts with the given one, and that nothing else has.
func (f *savedFile) freeName(name string) string {
	for f.isTaken[name] {
		name += "_"
	}
	f.isTaken[name] = true
	return name
}

// addPlain stores the elements in the order in which other readers will take them.
func addPlain[T linalg.Element](f *savedFile, name string, m linalg.Matrix[T], isTransposed bool) error {
	shape, rowStep, colStep := []int{m.Rows, m.Cols}, m.Stride, 1
	if isTransposed {
		shape, rowStep, colStep = []int{m.Cols, m.Rows}, 1, m.Stride
	}
	elements := m.Data
	if isTransposed || m.Stride != m.Cols {
		elements = make([]T, 0, m.Rows*m.Cols)
		for i := 0; len(elements) < cap(elements); i++ {
			for j := range shape[1] {
				elements = append(elements, m.Data[i*rowStep+j*colStep])
			}
		}
	}
	stored := name
	if name == tensorfile.MetadataKey {
		stored = f.freeName(name)
	}
	t, err := safetensors.NewTensor(stored, shape, elements)
	f.tensors = append(f.tensors, t)
	f.manifest[name] = convention.Entry{Tensor: stored}
	return err
}

// addPacked stores a window of a matrix of codes.
func (f *savedFile) addPacked(name string, whole *scaled.Matrix, w scaled.Window, isTransposed bool) error {
	m := whole.Cut(w)
	isWholeRows := w.Col == 0 && m.Cols == whole.Cols // with their padding, as a Store has them
	if !isWholeRows && scaled.WholeBytes(m.Codes.Format, w.Cols) != w.Cols {
		return fmt.Errorf("a row of %d codes in %v is not whole bytes", w.Cols, m.Codes.Format)
	}
	isPadded := m.Cols != w.Cols
	form, isKnown := convention.FormFor(name, m)
	if !isKnown || isTransposed || isPadded || !f.isLoneLayer(name) {
		form = f.ownForm(name, m)
	}
	spec := m.Codes.Format.Spec()
	entry := convention.Entry{
		Tensor: form.Codes.Name, Transposed: isTransposed, Format: &spec,
		Shape: []int{w.Rows, w.Cols}, Scales: form.Scale.Name, Tile: []int{m.Tile.Rows, m.Tile.Cols},
	}
	if isPadded {
		entry.Stride = m.Cols
	}
	f.addTensor(form.Codes, m.Codes.Data)
	if m.Scheme == 0 {
		f.addTensor(form.Scale, littleEndian(m.Scales...))
	} else {
		entry.Scheme = m.Scheme.String()
		f.addTensor(form.Scale, m.ScaleCodes.Data)
	}
	switch {
	case m.HasSecondScaleByRow():
		entry.RowScales = form.Second.Name
		f.addTensor(form.Second, littleEndian(m.Scales...))
	case m.Scheme == mx.NVFP4:
		entry.TensorScale = form.Second.Name
		f.addTensor(form.Second, littleEndian(m.TensorScale()))
	}
	f.manifest[name] = entry
	return nil
}

func (f *savedFile) addTensor(info safetensors.Info, data []byte) {
	f.tensors = append(f.tensors, safetensors.Tensor{Info: info, Data: data})
}

func littleEndian(numbers ...float32) []byte {
	data := make([]byte, 4*len(numbers))
	half.Encode[float32](data, numbers, binary.LittleEndian)
	return data
}

// isLoneLayer reports whether a name is a layer's weight, in a module that holds nothing else but a bias.
func (f *savedFile) isLoneLayer(name string) bool {
	layer, isLayer := family.LayerOf(name)
	first, _ := slices.BinarySearch(f.names, layer+".")
	for _, other := range f.names[first:] {
		if !strings.HasPrefix(other, layer+".") {
			break
		}
		if other != name && other != layer+".bias" {
			return false
		}
	}
	return isLayer
}

// ownForm has names and dtypes that no other reader would take for the weight's values.
func (f *savedFile) ownForm(name string, m *scaled.Matrix) convention.Form {
	tensor := func(part string, dtype safetensors.DType, shape ...int) safetensors.Info {
		return safetensors.Info{Name: f.freeName(name + ":" + part), DType: dtype, Shape: shape}
	}
	tiles, scaleType := m.Tiles(m.Tile), safetensors.F32
	if m.Scheme != 0 {
		scaleType = safetensors.U8
	}
	form := convention.Form{
		Codes: tensor("codes", safetensors.U8, m.Rows, len(m.Codes.Data)/max(m.Rows, 1)),
		Scale: tensor("scales", scaleType, tiles.Rows, tiles.Cols),
	}
	switch {
	case m.HasSecondScaleByRow():
		form.Second = tensor("row_scales", safetensors.F32, m.Rows)
	case m.Scheme == mx.NVFP4:
		form.Second = tensor("tensor_scale", safetensors.F32)
	}
	return form
}
