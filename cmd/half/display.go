package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
	"unicode/utf16"
)

// printable escapes what a file's names could use to drive a terminal or to forge a line.
func printable(s string) string {
	var b strings.Builder
	for _, c := range s {
		if unicode.IsGraphic(c) {
			b.WriteRune(c)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRuneToASCII(c), "'"))
		}
	}
	return b.String()
}

func byteSize(n int64) string {
	size, unit := float64(n), ""
	for _, larger := range []string{"KiB", "MiB", "GiB", "TiB"} {
		if size >= 1024 {
			size, unit = size/1024, larger
		}
	}
	if unit == "" {
		return fmt.Sprint(n, " B")
	}
	return fmt.Sprintf("%.1f %s", size, unit)
}

// counted returns "1 tensor" or "2 tensors".
func counted[N int | int64](n N, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

// A page collects what a command prints. Its rows line up in columns.
type page struct {
	buffer  *bufio.Writer
	columns *tabwriter.Writer
}

func newPage() page {
	buffer := bufio.NewWriter(os.Stdout)
	return page{buffer, tabwriter.NewWriter(buffer, 0, 0, 2, ' ', 0)}
}

// row with a single cell is a plain line.
func (p page) row(cells ...string) {
	for i, cell := range cells {
		cells[i] = printable(cell)
	}
	// A very wide cell ends the columns, or every other row would be padded to it.
	const widest = 200
	separator := "\t"
	if slices.ContainsFunc(cells, func(cell string) bool { return len(cell) > widest }) {
		separator = "  "
	}
	_, _ = fmt.Fprintln(p.columns, strings.TrimRight(strings.Join(cells, separator), "\t")) // buffer keeps the error
}

func (p page) print() error {
	_ = p.columns.Flush()
	return p.buffer.Flush()
}

// say writes errors and notices.
func say(command string, lines ...string) {
	for _, line := range lines {
		fmt.Fprintf(os.Stderr, "half %s: %s\n", command, printable(line))
	}
}

func printJSON[T listing | comparison](value T) error {
	text, err := json.MarshalIndent(value, "", "  ")
	if err != nil {
		return err
	}
	// JSON lets through other characters that can drive a terminal, or reorder a line.
	out := bufio.NewWriter(os.Stdout)
	for _, c := range string(text) + "\n" {
		if c == '\n' || unicode.IsGraphic(c) {
			_, _ = out.WriteRune(c) // out keeps the error
			continue
		}
		for _, unit := range utf16.AppendRune(nil, c) {
			_, _ = fmt.Fprintf(out, `\u%04x`, unit)
		}
	}
	return out.Flush()
}
