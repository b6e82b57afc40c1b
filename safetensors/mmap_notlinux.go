//go:build unix && !linux

package safetensors

const mapNoReserve = 0
