package main

import (
	"bytes"
	_ "embed" // for the script
	"fmt"
	"os/exec"
	"strconv"
	"strings"
)

//go:embed versus_torch.py
var versusTorch string

// timePyTorch returns its calls a second, by the name of the row.
func timePyTorch(python string, side int, device string) (map[string]float64, error) {
	var complaints bytes.Buffer
	cmd := exec.Command(python, "-c", versusTorch, strconv.Itoa(side), device)
	cmd.Stderr = &complaints
	out, err := cmd.Output()
	if err != nil {
		lines := strings.Split(strings.TrimSpace(complaints.String()), "\n")
		return nil, fmt.Errorf("%w: %s", err, lines[len(lines)-1])
	}
	rates := map[string]float64{}
	for line := range strings.Lines(string(out)) {
		name, rate, _ := strings.Cut(strings.TrimSpace(line), "\t")
		rates[name], err = strconv.ParseFloat(rate, 64)
		if err != nil {
			return nil, err
		}
	}
	return rates, nil
}
