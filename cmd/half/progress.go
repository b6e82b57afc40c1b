package main

import (
	"fmt"
	"os"
	"time"
)

// progress keeps one line up to date, if standard error is a terminal.
type progress struct {
	done, total int64
	onTerminal  bool
	shown       time.Time
}

func newProgress(total int64) *progress {
	stat, err := os.Stderr.Stat()
	return &progress{total: total, onTerminal: err == nil && stat.Mode()&os.ModeCharDevice != 0}
}

const progressWidth = 32

func (p *progress) add(bytes int) {
	p.done += int64(bytes)
	if p.onTerminal && time.Since(p.shown) > 100*time.Millisecond {
		p.shown = time.Now()
		fmt.Fprintf(os.Stderr, "\r%-*s", progressWidth, fmt.Sprintf("%3d%%  %s of %s", 100*p.done/max(p.total, 1), byteSize(p.done), byteSize(p.total)))
	}
}

func (p *progress) clear() {
	if !p.shown.IsZero() {
		fmt.Fprintf(os.Stderr, "\r%*s\r", progressWidth, "")
	}
}
