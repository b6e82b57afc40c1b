package convention

// mistral is the convention of Mistral's own files, whose config is params.json.
var mistral = exporter{
	name:        "Mistral",
	methods:     []string{"mistral"},
	keys:        []string{"qformat_weight"},
	scales:      []string{"qscale_weight"},
	activations: []string{"qscale_act"},
	read:        (*layer).readWithOneScale,
}
