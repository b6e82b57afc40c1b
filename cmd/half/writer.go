package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"io/fs"
	"os"
	"os/signal"
	"path"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/half/half/checkpoint"
)

const pathsHelp = `IN is a safetensors file, an index or a model's folder. A folder comes out as a
folder, with its config and other files, and shards stay shards. A run that
stops leaves OUT as it was.
`

// A writer is what the commands that write a model share.
type writer struct {
	checkpoint.Options
	command  string
	listsAll bool

	done         string // what became of the tensors that changed
	left         string // a format for the name and the reason of a checkpoint.Left
	overflowHint string
}

func declareWriter(flags *flag.FlagSet, command string) *writer {
	w := &writer{command: command}
	const keepHelp = "copy the tensors whose whole name matches this `pattern`, with * ? and [ ]; may be repeated"
	flags.Func("keep", keepHelp, func(pattern string) error {
		w.Keep = append(w.Keep, pattern)
		_, err := path.Match(pattern, "")
		return err
	})
	flags.BoolVar(&w.Measure, "report", false, "print the error in the tensors that change, with the worst of those that are alike")
	flags.BoolVar(&w.listsAll, "all", false, allHelp)
	flags.BoolVar(&w.Force, "force", false, "overwrite the files that the run writes, and remove the rest of the old model's weights")
	flags.BoolVar(&w.Unscaled, "unscaled", false, unscaledHelp)
	return w
}

func (w *writer) run(args []string, write func(ctx context.Context, in, out string) (*checkpoint.Report, error)) error {
	if len(args) != 2 || slices.Contains(args, "") {
		return usageError("give two paths, IN and OUT")
	}
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	start, shown := time.Now(), new(progress)
	w.Progress = shown.callback()
	report, err := write(ctx, args[0], args[1])
	shown.clear()
	switch {
	case errors.Is(err, context.Canceled):
		return errors.New("interrupted")
	case errors.Is(err, fs.ErrInvalid):
		return usageError(err.Error())
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("%w; use -force to write there", err)
	case errors.Is(err, strconv.ErrRange):
		return fmt.Errorf("%w; %s", err, w.overflowHint)
	case err != nil:
		return err
	}
	say(w.command, report.Notices...)
	return w.print(report, time.Since(start))
}

// A change is a checkpoint.Change as a line of the report.
type change checkpoint.Change

func (c change) label() (name, kind string) { return c.Name, string(c.From) }

// printErrors prints the table of -report.
func printErrors(out page, groups []*group[change]) {
	out.row("TENSOR", "FROM", "MAX ERROR", "RMS ERROR", "CLAMPED", "BECAME ZERO", "NANS", "")
	for _, g := range groups {
		largest := g.worst(func(c change) float64 { return c.MaxAbsError })
		worst := g.worst(func(c change) float64 { return c.RMSError })
		out.row(g.name(), string(worst.From), fmt.Sprintf("%.3g", largest.MaxAbsError), fmt.Sprintf("%.3g", worst.RMSError),
			fmt.Sprint(g.total(func(c change) int64 { return c.Clamped })),
			fmt.Sprint(g.total(func(c change) int64 { return c.Underflowed })),
			fmt.Sprint(g.total(func(c change) int64 { return c.NaNs })), g.pointAt(worst))
	}
	out.row(errorsDoNotRank)
}

func (w *writer) print(r *checkpoint.Report, elapsed time.Duration) error {
	out := newPage()
	var changes []change
	for _, c := range r.Changed {
		if w.Measure || c.Clamped > 0 {
			changes = append(changes, change(c))
		}
	}
	if w.Measure {
		printErrors(out, groupsOf(changes, w.listsAll))
	} else {
		for _, g := range groupsOf(changes, w.listsAll) {
			clamped := g.total(func(c change) int64 { return c.Clamped })
			out.row(fmt.Sprintf("clamped %s in %s", counted(clamped, "value"), g.name()))
		}
	}
	var left []named
	for _, l := range r.Left {
		left = append(left, named{l.Name, l.Reason})
	}
	for _, g := range groupsOf(left, w.listsAll) {
		out.row(fmt.Sprintf(w.left, g.name(), g.members[0].remark))
	}
	if r.OtherFiles > 0 {
		out.row(counted(r.OtherFiles, "other file") + " copied")
	}
	speed := int64(float64(r.Read) / max(elapsed.Seconds(), 1e-6))
	out.row(fmt.Sprintf("%s %s, %d copied: %s to %s in %.2f s, %s/s",
		counted(len(r.Changed), "tensor"), w.done, r.Copied,
		byteSize(r.Read), byteSize(r.Written), elapsed.Seconds(), byteSize(speed)))
	return out.print()
}

func stopSignals() []os.Signal {
	const hangUp = syscall.Signal(1) // SIGHUP, which js/wasm does not name
	if signal.Ignored(hangUp) {      // under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, hangUp}
}
