// Chart draws the headline rows of the performance tables as an SVG.
//
//	go run ./chart performance.md speed.svg
package main

import (
	"cmp"
	"fmt"
	"log"
	"math"
	"os"
	"strconv"
	"strings"
)

var headlines = []string{
	"float32 to Half, n = 61", "float32 to Half, n = 4096", "float32 to Half, n = 33554432", "float32 to BF16, n = 4096",
	"FromFloat32", "Half.Add", "BF16.Add", "float32 to E4M3FN", "E4M3FN to float32",
	"Dot of Half, n = 768", "Gemv 16384×4096", "Gemm 1024³", "Open 100000 tensors",
}

// The layout, in pixels. A bar's length is the logarithm of its ratio.
const width, top, rowHeight, left, decade = 800, 48, 26, 220, 190

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: chart performance.md speed.svg")
	}
	tables, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	bottom := top + rowHeight*len(headlines)
	svg := fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %d %d"
 font-family="sans-serif" font-size="13" fill="#222">
<rect width="100%%" height="100%%" fill="#fff"/>
<text x="12" y="26" font-size="16" font-weight="bold">Times as fast as the closest Go library measured (log scale)</text>
`, width, bottom+30)
	for i := range 3 {
		svg = fmt.Appendf(svg,
			`<path d="M%[1]d %[2]dV%[3]d" stroke="#ddd"/><text x="%[1]d" y="%[4]d" text-anchor="middle">%.0[5]f×</text>`+"\n",
			left+i*decade, top-6, bottom, bottom+18, math.Pow10(i))
	}
	for i, name := range headlines {
		peer, ratio := closestPeer(string(tables), name)
		y, length := top+i*rowHeight, decade*math.Log10(max(ratio, 1))
		svg = fmt.Appendf(svg, `<text x="%d" y="%d" text-anchor="end">%s</text>`, left-8, y+14, name)
		svg = fmt.Appendf(svg, `<rect x="%d" y="%d" width="%.0f" height="18" fill="#007d9c"/>`, left, y, length)
		svg = fmt.Appendf(svg, `<text x="%.0f" y="%d">%.3g× %s</text>`+"\n", left+length+6, y+14, ratio, peer)
	}
	if err := os.WriteFile(os.Args[2], append(svg, "</svg>\n"...), 0o666); err != nil {
		log.Fatal(err)
	}
}

// closestPeer reads a row and the unnamed lines that continue it.
func closestPeer(tables, name string) (peer string, ratio float64) {
	var current string
	for line := range strings.Lines(tables) {
		cells := strings.Split(line, "|")
		if len(cells) != 7 {
			continue
		}
		current = cmp.Or(strings.TrimSpace(cells[1]), current)
		r, err := strconv.ParseFloat(strings.TrimSpace(cells[5]), 64)
		if err == nil && current == name && !strings.Contains(cells[3], "copy") && (peer == "" || r < ratio) {
			peer, ratio = strings.TrimSpace(cells[3]), r
		}
	}
	if peer == "" {
		log.Fatalf("the tables have no row %q", name)
	}
	return peer, ratio
}
