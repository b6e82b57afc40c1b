package main

import (
	"github.com/half/half/checkpoint"
	"github.com/half/half/safetensors"
)

const unscaledHelp = "take FP8 without a known scale for a plain cast, whatever its neighbours, its values or its file's name suggest"

// openModel opens a checkpoint for a command that only reads.
func openModel(path string, isUnscaled bool) (*checkpoint.Model, error) {
	if isUnscaled {
		return checkpoint.OpenUnscaled(path, safetensors.Options{})
	}
	return checkpoint.Open(path, safetensors.Options{})
}
