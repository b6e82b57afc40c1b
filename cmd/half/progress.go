package main

import (
	"fmt"
	"os"
	"time"
)

// progress keeps one line up to date, if standard error is a terminal.
type progress struct{ shown time.Time }

// callback is nil if there is nowhere to show it.
func (p *progress) callback() func(done, total int64) {
	if stat, err := os.Stderr.Stat(); err != nil || stat.Mode()&os.ModeCharDevice == 0 {
		return nil
	}
	return p.show
}

const progressWidth = 32

func (p *progress) show(done, total int64) {
	if time.Since(p.shown) > 100*time.Millisecond {
		p.shown = time.Now()
		line := fmt.Sprintf("%3d%%  %s of %s", 100*done/max(total, 1), byteSize(done), byteSize(total))
		fmt.Fprintf(os.Stderr, "\r%-*s", progressWidth, line)
	}
}

func (p *progress) clear() {
	if !p.shown.IsZero() {
		fmt.Fprintf(os.Stderr, "\r%*s\r", progressWidth, "")
	}
}
