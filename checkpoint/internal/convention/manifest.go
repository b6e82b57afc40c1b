package convention

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/half/half/checkpoint/internal/source"
	"github.com/half/half/internal/scaled"
	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/microfloat"
	"github.com/half/half/microfloat/mx"
)

// ManifestKey is the key of a file's metadata that holds a Manifest, as JSON.
const ManifestKey = "half.weights"

// A Manifest describes weights by name, where names and shapes alone would not tell
// how to read them. It overrules every convention and config.
type Manifest map[string]Entry

// An Entry describes one weight. Without a Format, the weight is a plain tensor.
type Entry struct {
	Tensor     string `json:"tensor"`               // the one that holds the values, or the codes
	Transposed bool   `json:"transposed,omitempty"` // The weight is the transpose of what is stored.

	Format *microfloat.Spec `json:"format,omitempty"`
	Shape  []int            `json:"shape,omitempty"`  // in codes, as stored
	Stride int              `json:"stride,omitempty"` // the codes in a stored row, if it is padded
	Scales string           `json:"scales,omitempty"`
	Tile   []int            `json:"tile,omitempty"`

	// These are for scale codes.
	Scheme      string `json:"scheme,omitempty"`
	TensorScale string `json:"tensor_scale,omitempty"`
	RowScales   string `json:"row_scales,omitempty"` // in place of TensorScale, one for each row
}

// String returns the value for ManifestKey.
func (m Manifest) String() string {
	text, _ := json.Marshal(m) // Every field always can be.
	return string(text)
}

// ManifestIn returns the manifest in a file's metadata. It is empty if there is none.
func ManifestIn(metadata map[string]string) (Manifest, error) {
	manifest := Manifest{}
	text, isThere := metadata[ManifestKey]
	if !isThere {
		return manifest, nil
	}
	err := json.Unmarshal([]byte(text), &manifest)
	if manifest == nil {
		manifest = Manifest{} // The text was null.
	}
	return manifest, err
}

// A listing gathers what a model's manifests describe.
type listing struct {
	model    *Model
	weights  []*Weight
	isListed map[*source.Tensor]bool
}

// readManifests returns the weights that the shards' manifests describe, and the tensors that they do not.
func (m *Model) readManifests() (weights []*Weight, rest source.Tensors) {
	l := listing{model: m, isListed: map[*source.Tensor]bool{}}
	for _, shard := range m.Shards {
		manifest, err := ManifestIn(shard.Metadata)
		if err != nil {
			l.refuseAll(shard, fmt.Errorf("%s: the metadata %s cannot be read: %w", shard.Path, ManifestKey, err))
			continue
		}
		for _, name := range slices.Sorted(maps.Keys(manifest)) {
			l.add(name, manifest[name], shard)
		}
	}
	if len(l.isListed) == 0 {
		return nil, m.Tensors
	}
	return l.weights, slices.DeleteFunc(slices.Clone(m.Tensors), func(t *source.Tensor) bool { return l.isListed[t] })
}

// list takes a tensor out of the classifier's hands. It does nothing for nil.
func (l *listing) list(t *source.Tensor, role Role) {
	if t != nil {
		l.isListed[t] = true
		l.model.roles[t] = role
	}
}

// refuseAll refuses every tensor of a shard whose manifest cannot be read, since any of them may be codes.
func (l *listing) refuseAll(shard *source.Shard, err error) {
	for _, t := range shard.Tensors {
		w := AsStored(t)
		w.Err = err
		l.list(t, NotUnderstood)
		if t.IsOwn {
			l.weights = append(l.weights, w)
		}
	}
}

// add makes a weight of one entry. It passes over an entry whose tensor is gone or
// has been added, since another tool may have copied the metadata.
func (l *listing) add(name string, e Entry, shard *source.Shard) {
	all := l.model.Tensors
	stored := all.Find(e.Tensor)
	if stored == nil || !stored.IsOwn || l.isListed[stored] {
		return
	}
	w := AsStored(stored)
	w.Name = name
	l.weights = append(l.weights, w)
	l.list(stored, Plain)
	if e.Format != nil {
		layout := &Layout{Codes: stored, Scale: all.Find(e.Scales), Shape: e.Shape}
		if second := cmp.Or(e.RowScales, e.TensorScale); second != "" {
			layout.Second = all.Find(second)
		}
		l.list(layout.Scale, Part)
		l.list(layout.Second, Part)
		if err := e.complete(layout); err != nil {
			l.list(stored, NotUnderstood)
			w.Err = fmt.Errorf("the metadata %s in %s does not describe %v: %w", ManifestKey, shard.Path, stored, err)
			return
		}
		l.list(stored, Codes)
		w.setLayout(layout)
	}
	if e.Transposed && len(w.Shape) >= 2 {
		w.turn()
		w.IsPlainTurned = e.Format == nil
	}
}

// complete checks a layout's tensors against the entry, and fills in the rest.
func (e *Entry) complete(l *Layout) (err error) {
	l.Format, err = formatOf(*e.Format)
	switch {
	case err != nil:
		return err
	case l.Scale == nil || !l.Scale.IsOwn:
		return fmt.Errorf("its scale %.200q is missing", e.Scales)
	case len(e.Shape) != 2 || len(e.Tile) != 2 || min(e.Tile[0], e.Tile[1]) < 1:
		return errors.New("it has no shape, or no tile")
	case e.Stride != 0 && (e.Stride < e.Shape[1] || e.Shape[1] < 1):
		return fmt.Errorf("a row of %d codes cannot be padded to %d", e.Shape[1], e.Stride)
	case e.RowScales != "" && (e.Scheme == "" || e.TensorScale != ""):
		return errors.New("only NVFP4 has a second scale for each row, and then none for the tensor")
	}
	if e.Stride != 0 {
		l.Shape, l.Padding = []int{e.Shape[0], e.Stride}, e.Stride-e.Shape[1]
	}
	n, err := tensorfile.Elements(l.Shape)
	width := int64(l.Format.Width())
	if err != nil || int64(l.Shape[1])*width%8 != 0 || n*width/8 != l.Codes.StoredSize() {
		return fmt.Errorf("it does not have the size of %.50s codes of %d bits", fmt.Sprint(l.Shape), width)
	}
	l.Tile = scaled.Shape{Rows: e.Tile[0], Cols: e.Tile[1]}
	tiles := l.Matrix().Tiles(l.Tile)
	if l.Scale.Len() != int64(tiles.Rows)*int64(tiles.Cols) {
		return misfit(l.Scale, l.Codes)
	}
	if e.Scheme != "" {
		return e.completeBlocks(l)
	}
	if l.Scale.Facts().Class != tensorfile.Float {
		return misfit(l.Scale, l.Codes)
	}
	return nil
}

func (e *Entry) completeBlocks(l *Layout) error {
	for scheme := mx.MXFP8E4M3; scheme <= mx.NVFP4; scheme++ {
		if scheme.String() == e.Scheme && scheme.Make(0).Elements.Format == l.Format {
			l.Scheme = scheme
		}
	}
	if l.Scheme == 0 {
		return fmt.Errorf("%.50q is no scheme of %v", e.Scheme, l.Format)
	}
	if l.Tile != (scaled.Shape{Rows: 1, Cols: l.Scheme.BlockLen()}) || l.Scale.DType.Bits() != 8 || !l.fitsBlocks() {
		return misfit(l.Scale, l.Codes)
	}
	second, count := l.Second, 1
	l.HasSecondByRow = e.RowScales != ""
	if l.HasSecondByRow {
		count = l.Shape[0]
	}
	hasSecond := second != nil && second.IsOwn && second.Len() == int64(count) && second.Facts().Class == tensorfile.Float
	if hasSecond != (l.Scheme == mx.NVFP4) || !hasSecond && second != nil {
		return errors.New("only NVFP4 has a tensor scale, and that is one number, or one for each row")
	}
	return nil
}

// formatOf returns the built-in format with this description, or else a new one.
func formatOf(spec microfloat.Spec) (*microfloat.Format, error) {
	for _, f := range microfloat.Formats() {
		if f.Spec() == spec {
			return f, nil
		}
	}
	return microfloat.New(spec)
}

// FormFor returns the tensors in which other readers know a matrix of this name, if there are any.
func FormFor(name string, m *scaled.Matrix) (form Form, isKnown bool) {
	shape := []int{m.Rows, m.Cols}
	isFP8 := m.Codes.Format == microfloat.E4M3FN || m.Codes.Format == microfloat.E5M2
	switch tiles := m.Tiles(m.Tile); {
	case m.Len() == 0 || m.HasSecondScaleByRow():
		return Form{}, false
	case m.Scheme == mx.NVFP4:
		return modelOptNVFP4(name, m.Rows, m.Cols), true
	case m.Scheme == mx.MXFP4:
		return MXFP4.Form(name, shape, ""), true
	case m.Scheme == mx.MXFP8E4M3:
		return MXFP8.Form(name, shape, ""), true
	case m.Scheme != 0 || !isFP8:
		return Form{}, false
	case tiles.Len() == 1:
		form.Scale = info(name+"_scale", "F32")
	case tiles == scaled.Shape{Rows: m.Rows, Cols: 1}:
		form = FP8.Form(name, shape, "F32")
	case m.Tile == scaled.Shape{Rows: min(m.Rows, deepSeekTile.Rows), Cols: min(m.Cols, deepSeekTile.Cols)}:
		form = FP8Block.Form(name, shape, "")
	default:
		return Form{}, false
	}
	form.Codes = info(name, dtypeOf(m.Codes.Format), shape...)
	return form, true
}
