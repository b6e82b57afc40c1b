package folder

import (
	"fmt"
	"slices"
	"strings"

	"github.com/half/half/internal/atomicfile"
)

func (d *Destination) notice(format string, args ...any) {
	d.Notices = append(d.Notices, fmt.Sprintf(format, args...))
}

// describeChange names every file that the run has removed or overwritten.
// It returns "" if there is none, or only the one that the user named.
func (d *Destination) describeChange() string {
	if d.replacesOnlyItsFile(d.change) {
		return ""
	}
	var clauses []string
	if removed := d.change.removed; len(removed) > 0 {
		clauses = append(clauses, fmt.Sprintf("removed the rest of the old model from %s: %s", d.set.Dir, strings.Join(removed, ", ")))
	}
	if overwritten := d.change.overwritten; len(overwritten) > 0 {
		clauses = append(clauses, fmt.Sprintf("overwrote in %s: %s", d.set.Dir, strings.Join(overwritten, ", ")))
	}
	return strings.Join(clauses, "; ")
}

// describeKept names what a model's folder holds that the run did not write, or returns "".
func (d *Destination) describeKept() string {
	isNew := map[string]bool{}
	for _, name := range d.written() {
		top, _, _ := strings.Cut(name, "/")
		isNew[top] = true
	}
	kept := slices.DeleteFunc(slices.Clone(d.change.held), func(name string) bool { return isNew[name] || d.change.goes[name] })
	if !d.IsModel || len(kept) == 0 {
		return ""
	}
	return fmt.Sprintf("kept what %s already had: %s", d.set.Dir, strings.Join(kept, ", "))
}

// describeTraces names the temporary files and old models that other runs have left, or returns "".
// They are not removed, since a run on another host may still be at work on them.
func (d *Destination) describeTraces() string {
	names, _ := d.namesIn(".") // This is only advice.
	traces := slices.DeleteFunc(names, func(name string) bool { return !atomicfile.IsBackup(name) && !atomicfile.IsTemporary(name) })
	if len(traces) == 0 || atomicfile.CheckFinished(d.set.Dir) != nil {
		return ""
	}
	return fmt.Sprintf("another run has left files in %s; unless it is still going, they can be deleted: %s",
		d.set.Dir, strings.Join(traces, ", "))
}
