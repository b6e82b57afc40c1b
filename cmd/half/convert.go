package main

import (
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"os/signal"
	"runtime/debug"
	"slices"
	"syscall"
	"time"

	"github.com/half/half/internal/tensorfile"
	"github.com/half/half/safetensors"
)

// A conversion is one run of the convert command.
type conversion struct {
	options
	src      *source
	scaled   map[string]bool
	caster   *caster
	progress *progress

	casts      []*castTensor
	copied     int
	listedSize int64 // of the tensors that the index lists, as written
}

type castTensor struct {
	name string
	from safetensors.DType
	cost
}

func convert(o options, in, out string) error {
	// Only headers grow with the input. This keeps their garbage from doubling them.
	debug.SetMemoryLimit(80 << 20)
	start := time.Now()
	src, err := openSource(in)
	if err != nil {
		return err
	}
	defer src.close()
	dst, err := planOutput(src, in, out, o.force)
	if err != nil {
		return err
	}
	c, err := newConversion(o, src)
	if err != nil {
		return err
	}
	if err := c.write(dst); err != nil {
		return err
	}
	return c.printOutcome(dst, time.Since(start))
}

func newConversion(o options, src *source) (*conversion, error) {
	var infos []safetensors.Info
	for _, shard := range src.shards {
		infos = append(infos, shard.infos...)
	}
	for _, pattern := range o.keep {
		if !slices.ContainsFunc(infos, func(i safetensors.Info) bool { return matches(pattern, i.Name) }) {
			return nil, fmt.Errorf("-keep %q matches no tensor; a pattern must match a whole name, as '*norm*' does", pattern)
		}
	}
	return &conversion{
		options: o, src: src, scaled: findScaled(infos),
		caster: newCaster(o.to, o.rounding, o.report), progress: newProgress(totalSize(src.paths())),
	}, nil
}

func (c *conversion) shouldCast(info safetensors.Info) bool {
	// F8_E8M0 is only ever a scale, and narrower codes always have one.
	facts := tensorfile.FactsOf(info.DType)
	return info.DType != c.to.dtype && facts.IsFloat() && facts.Bits >= 8 && info.DType != safetensors.F8E8M0 && !c.scaled[info.Name] &&
		!slices.ContainsFunc(c.keep, func(pattern string) bool { return matches(pattern, info.Name) })
}

func (c *conversion) write(dst *output) error {
	ctx, stop := signal.NotifyContext(context.Background(), stopSignals()...)
	defer stop()
	defer c.progress.clear()
	defer dst.discard()
	for i, shard := range c.src.shards {
		if err := dst.stage(dst.shards[i], func(w io.Writer) error { return c.writeShard(ctx, w, shard) }); err != nil {
			return err
		}
	}
	if c.src.shardOf != nil {
		if err := dst.stage(dst.entry, c.writeIndex); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return errInterrupted
	}
	return dst.commit()
}

func (c *conversion) writeShard(ctx context.Context, w io.Writer, shard sourceShard) error {
	entries := make([]tensorfile.Entry, len(shard.infos))
	for i, info := range shard.infos {
		r, err := shard.Reader(info.Name)
		if err != nil {
			return err
		}
		size := r.Size() // which Info cannot tell for an unknown dtype
		if c.shouldCast(info) {
			info.DType = c.to.dtype
			size = info.Size()
		}
		entries[i] = tensorfile.Entry{Name: info.Name, DType: string(info.DType), Shape: info.Shape, Size: size}
		if c.src.shardOf[info.Name] == shard.name {
			c.listedSize += size
		}
	}
	return tensorfile.Write(w, entries, shard.Metadata(), func(i int, w io.Writer) error {
		info := shard.infos[i]
		var t *castTensor
		if entries[i].DType == string(info.DType) {
			c.copied++
		} else {
			t = &castTensor{name: info.Name, from: info.DType}
			c.casts = append(c.casts, t)
		}
		return c.caster.each(ctx, shard.File, info, func(piece safetensors.Tensor) error {
			c.progress.add(len(piece.Data))
			if t != nil {
				return c.caster.cast(w, piece, &t.cost)
			}
			_, err := w.Write(piece.Data)
			return err
		})
	})
}

func (c *conversion) writeIndex(w io.Writer) error {
	text, err := c.src.indexWith(c.listedSize)
	if err == nil {
		_, err = w.Write(text)
	}
	return err
}

func (c *conversion) printOutcome(dst *output, elapsed time.Duration) error {
	out := newPage()
	if c.report {
		out.row("TENSOR", "FROM", "MAX ERROR", "RMS ERROR", "CLAMPED", "BECAME ZERO", "NANS")
		for _, t := range c.casts {
			out.row(t.name, string(t.from), fmt.Sprintf("%.3g", t.largestError), fmt.Sprintf("%.3g", t.rmsError()),
				fmt.Sprint(t.clamped), fmt.Sprint(t.underflowed), fmt.Sprint(t.nans))
		}
	}
	for _, t := range c.casts {
		if t.clamped > 0 && !c.report {
			out.row(fmt.Sprintf("clamped %s in %s", counted(t.clamped, "value"), t.name))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(c.scaled)) {
		out.row("left untouched, as a quantised tensor or its scale: " + name)
	}
	if dst.isShadowed() {
		out.row(fmt.Sprintf("%s also holds another checkpoint; open this one as %s", dst.folder, dst.entry))
	}
	read, written := c.progress.total, totalSize(slices.Compact(append([]string{dst.entry}, dst.shards...)))
	out.row(fmt.Sprintf("%s cast to %s, %d copied: %s to %s in %.2f s, %s/s", counted(len(c.casts), "tensor"), c.to.dtype, c.copied,
		byteSize(read), byteSize(written), elapsed.Seconds(), byteSize(int64(float64(read)/max(elapsed.Seconds(), 1e-6)))))
	return out.print()
}

func stopSignals() []os.Signal {
	const hangUp = syscall.Signal(1) // SIGHUP, which js/wasm does not name
	if signal.Ignored(hangUp) {      // under nohup
		return []os.Signal{os.Interrupt, syscall.SIGTERM}
	}
	return []os.Signal{os.Interrupt, syscall.SIGTERM, hangUp}
}
