package check

import (
	"errors"
	"fmt"
	"math"

	"github.com/half/half"
	"github.com/half/half/gpu"
	"github.com/half/half/linalg"
	"github.com/half/half/microfloat"
)

func convertAll(s *session) {
	for _, r := range roundings() {
		convertFrom[float32](s, r)
		convertFrom[half.Half](s, r)
		convertFrom[half.BF16](s, r)
	}
}

func convertFrom[S linalg.Element](s *session, r half.Rounding) {
	for _, convert := range []func(*session, []S, half.Rounding){convert[float32, S],
		convert[half.Half, S], convert[half.BF16, S]} {
		if s.skips(3) {
			continue
		}
		for range 4 {
			convert(s, awkward[S](s, s.length(), microfloat.E5M2), r) // which has Half's range
		}
		if s.effort > Brief {
			convert(s, everyValue[S](), r)
		}
	}
}

func convert[D, S linalg.Element](s *session, values []S, r half.Rounding) {
	s.begin(fmt.Sprintf("%d of %T to %T, %+v", len(values), values, []D{}, r))
	dst, src := newMirror(s, noise[D](s, len(values))), newMirror(s, values)
	half.ConvertWith(dst.host, src.host, r)
	must(gpu.Convert(s.stream, dst.device, src.device, r))
	dst.compare(s)
}

// A codes is a mirror of a vector.
type codes struct {
	mirror[uint8]
	onHost   microfloat.Vector
	onDevice gpu.Vector
}

func randomCodes(s *session, f *microfloat.Format, n int) codes {
	return newMirrorAs(newMirror(s, noise[uint8](s, (n*f.Width()+7)/8)), f, n)
}

func newMirrorAs(m mirror[uint8], f *microfloat.Format, n int) codes {
	return codes{m, microfloat.Vector{Format: f, Len: n, Data: m.host}, gpu.Vector{Format: f, Len: n, Data: m.device}}
}

func narrowAll(s *session) {
	for _, f := range s.formats() {
		for _, r := range roundings() {
			if s.skips(3) {
				continue
			}
			narrow(s, f, awkward[float32](s, s.length(), f), r)
			narrow(s, f, awkward[half.Half](s, s.length(), f), r)
			narrow(s, f, awkward[half.BF16](s, s.length(), f), r)
			if s.effort == Thorough {
				narrow(s, f, everyValue[half.Half](), r)
				narrow(s, f, everyValue[half.BF16](), r)
			}
		}
	}
}

func narrow[S linalg.Element](s *session, f *microfloat.Format, values []S, r half.Rounding) {
	s.begin(fmt.Sprintf("%d of %T to %+v, %+v", len(values), values, f.Spec(), r))
	dst, src := randomCodes(s, f, len(values)), newMirror(s, values)
	must(gpu.Narrow(s.stream, dst.onDevice, src.device, r))
	s.syncExpecting(microfloat.Narrow(dst.onHost, src.host, r))
	dst.compare(s)
}

func (s *session) syncExpecting(want error) {
	got := s.stream.Sync()
	x, isDomain := errors.AsType[*microfloat.DomainError](got)
	y, wantsDomain := errors.AsType[*microfloat.DomainError](want)
	if !isDomain {
		must(got)
	}
	// The text has the value, and is the same for every NaN.
	if isDomain != wantsDomain || isDomain && (x.Format != y.Format || x.Error() != y.Error()) {
		must(fmt.Errorf("the stream reports %q, not %q", fmt.Sprint(got), fmt.Sprint(want)))
	}
}

func widenAll(s *session) {
	for _, f := range s.formats() {
		for range 3 {
			if !s.skips(6) {
				widen[float32](s, f)
				widen[half.Half](s, f)
				widen[half.BF16](s, f)
			}
		}
	}
}

func widen[D linalg.Element](s *session, f *microfloat.Format) {
	n := s.length()
	s.begin(fmt.Sprintf("%d of %+v to %T", n, f.Spec(), []D{}))
	dst, src := newMirror(s, noise[D](s, n)), randomCodes(s, f, n)
	microfloat.Widen(dst.host, src.onHost)
	must(gpu.Widen(s.stream, dst.device, src.onDevice))
	dst.compare(s)
}

func recodeAll(s *session) {
	formats := s.formats()
	for _, to := range formats {
		for _, r := range roundings() {
			if s.skips(8) {
				continue
			}
			n, from := s.length(), pick(s, formats...)
			s.begin(fmt.Sprintf("%d of %+v to %+v, %+v", n, from.Spec(), to.Spec(), r))
			recode(s, randomCodes(s, to, n), randomCodes(s, from, n), r)
		}
		s.begin(fmt.Sprintf("%+v to itself", to.Spec()))
		if n := s.length(); !s.skips(8) {
			recode(s, randomCodes(s, to, n), randomCodes(s, to, n), pick(s, roundings()...))
		}
	}
}

func recode(s *session, dst, src codes, r half.Rounding) {
	must(gpu.Recode(s.stream, dst.onDevice, src.onDevice, r))
	s.syncExpecting(microfloat.Convert(dst.onHost, src.onHost, r))
	dst.compare(s)
}

func inPlace(s *session) {
	for _, pair := range [][2]*microfloat.Format{{microfloat.E8M0FNU, microfloat.E5M2}, {microfloat.E2M3FN, microfloat.E3M2FN}} {
		n := s.length()
		s.begin(fmt.Sprintf("%d of %v to %v", n, pair[1], pair[0]))
		src := randomCodes(s, pair[1], n)
		recode(s, newMirrorAs(src.mirror, pair[0], n), src, half.Rounding{})
	}
}

// firstDomainError queues more launches than a stream has room to note, twice over.
func firstDomainError(s *session) {
	n, launches := 3000, [...]int{3, 1100, 5000}[s.effort]
	s.begin("a NaN between other launches")
	good, bad := newMirror(s, make([]float32, 8)), make([]float32, n)
	bad[2501], bad[2507], bad[2900] = -0x1.234566p-3, float32(math.NaN()), -1
	src, unsigned, finite := newMirror(s, bad), randomCodes(s, microfloat.E8M0FNU, n), randomCodes(s, microfloat.E2M1FN, n)
	fill := func() {
		for range launches {
			must(gpu.Narrow(s.stream, gpu.Vector{Format: microfloat.E2M1FN, Len: 8, Data: finite.device.Slice(0, 4)},
				good.device, half.Rounding{}))
		}
	}
	fill()
	must(gpu.Narrow(s.stream, unsigned.onDevice, src.device, half.Rounding{}))
	must(gpu.Narrow(s.stream, finite.onDevice, src.device, half.Rounding{}))
	fill()
	download(s, good.device) // which leaves the error
	s.syncExpecting(microfloat.Narrow(unsigned.onHost, bad, half.Rounding{}))
	s.syncExpecting(nil)
	fill()
	s.syncExpecting(nil)
}

// goroutines gives each a stream of its own, and then has them all share one.
func goroutines(s *session) {
	count := [...]int{2, 4, 16}[s.effort]
	errs := make(chan error)
	s.begin("many goroutines")
	for i := range count {
		go func() {
			errs <- runSession(s.device, s.effort, uint64(i), func(own *session) {
				shared := *own
				shared.stream = s.stream
				defer func() { must(shared.free()) }()
				for range count {
					for _, s := range []*session{own, &shared} {
						convert[half.BF16](s, awkward[float32](s, s.length(), microfloat.E5M2), half.Rounding{})
						if !s.skips(4) {
							exactProduct[half.BF16, half.Half](s, s.randomCall(9, 20, 7), pick(s, onDevice, onHost))
						}
					}
				}
			})
		}()
	}
	var err error
	for range count {
		err = errors.Join(err, <-errs)
	}
	must(err)
}
