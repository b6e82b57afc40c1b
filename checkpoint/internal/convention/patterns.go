package convention

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"

	"github.com/half/half/checkpoint/internal/source"
)

// patternPrefix marks a regular expression among the names in a config.
const patternPrefix = "re:"

// Every layer may be tried against every pattern. These limits keep that linear in
// the layers, and are far above what real configs have.
const (
	mostPatterns       = 500
	longestPattern     = 1000   // bytes
	mostPatternProgram = 20_000 // instructions, in all
)

// patterns are regular expressions that match the start of a name, as Python's re.match does.
// They are compiled only if some layer needs them.
type patterns struct {
	texts      []string
	compiled   []*regexp.Regexp // nil where only Python can read one
	unreadable bool
	err        error
}

func (p *patterns) add(text string) { p.texts = append(p.texts, text) }

// match returns the index of the first pattern that matches, or -1. It also reports
// whether there is one that it could not try.
func (p *patterns) match(name string) (first int, unreadable bool, err error) {
	if p.compiled == nil && p.err == nil {
		p.err = p.compile()
	}
	if p.err != nil {
		return -1, false, p.err
	}
	for i, pattern := range p.compiled {
		if pattern != nil && pattern.MatchString(name) {
			return i, p.unreadable, nil
		}
	}
	return -1, p.unreadable, nil
}

func (p *patterns) compile() error {
	if len(p.texts) > mostPatterns {
		return fmt.Errorf("the config has %d patterns of layers, and the limit is %d", len(p.texts), mostPatterns)
	}
	p.compiled = make([]*regexp.Regexp, len(p.texts))
	size := 0
	for i, text := range p.texts {
		if len(text) > longestPattern {
			return fmt.Errorf("the config has a pattern of %d bytes, and the limit is %d", len(text), longestPattern)
		}
		anchored := "^(?:" + text + ")"
		tree, err := syntax.Parse(anchored, syntax.Perl)
		if err != nil {
			p.unreadable = true
			continue
		}
		program, _ := syntax.Compile(tree.Simplify()) // It has no errors of its own.
		size += len(program.Inst)
		if size > mostPatternProgram {
			return fmt.Errorf("the config's patterns are larger than the limit of %d steps", mostPatternProgram)
		}
		p.compiled[i] = regexp.MustCompile(anchored)
	}
	return nil
}

// A layerSet is one of a config's lists of layers.
type layerSet struct {
	names    map[string]bool
	patterns patterns
}

// addLoosely adds a config's list. Exporters write a pattern in three ways: after "re:", as a bare
// regular expression, or with stars. Anything else is a name.
func (s *layerSet) addLoosely(entries []string) {
	if s.names == nil {
		s.names = map[string]bool{}
	}
	for _, entry := range entries {
		text, isPattern := strings.CutPrefix(entry, patternPrefix)
		switch {
		case isPattern || strings.ContainsAny(entry, `\$(`):
			s.patterns.add(text)
		case strings.Contains(entry, "*"):
			s.patterns.add(strings.ReplaceAll(regexp.QuoteMeta(entry), `\*`, ".*"))
		default:
			s.names[entry] = true
		}
	}
}

// has reports whether a layer is listed: by its name, by a module that it is in,
// by the last parts of its name, or by a pattern.
func (s *layerSet) has(layer string) (bool, error) {
	const mostParts = 32
	if s.names[layer] {
		return true, nil
	}
	at := 0
	for range mostParts {
		dot := strings.IndexByte(layer[at:], '.')
		if dot < 0 {
			break
		}
		at += dot + 1
		if s.names[layer[:at-1]] || s.names[layer[at:]] {
			return true, nil
		}
	}
	first, _, err := s.patterns.match(layer)
	return first >= 0, err
}

// hasPart reports whether the set has a layer, or the module that holds it, as a table holds its shards.
func (s *layerSet) hasPart(layer string) (bool, error) {
	if len(s.names) == 0 && len(s.patterns.texts) == 0 {
		return false, nil
	}
	if isListed, err := s.has(layer); isListed || err != nil {
		return isListed, err
	}
	return s.has(source.ModuleName(layer))
}
