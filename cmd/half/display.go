package main

import (
	"bufio"
	"fmt"
	"os"
	"strconv"
	"strings"
	"text/tabwriter"
	"unicode"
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
	_, _ = fmt.Fprintln(p.columns, strings.TrimRight(strings.Join(cells, "\t"), "\t")) // buffer keeps the error
}

func (p page) print() error {
	_ = p.columns.Flush()
	return p.buffer.Flush()
}
