package linalg

import (
	"math"

	"github.com/half/half/internal/element"
	"github.com/half/half/internal/isa"
	"github.com/half/half/internal/mistake"
)

// AddTo sets dst[i] to x[i]+y[i].
func AddTo[T Element](dst, x, y []T) { elementwise(opAdd, dst, x, y, 0) }

// SubTo sets dst[i] to x[i]-y[i].
func SubTo[T Element](dst, x, y []T) { elementwise(opSub, dst, x, y, 0) }

// MulTo sets dst[i] to x[i]×y[i].
func MulTo[T Element](dst, x, y []T) { elementwise(opMul, dst, x, y, 0) }

// DivTo sets dst[i] to x[i]/y[i].
func DivTo[T Element](dst, x, y []T) { elementwise(opDiv, dst, x, y, 0) }

// ScaleTo sets dst[i] to alpha×x[i], rounded to float32 and then to T.
func ScaleTo[T Element](dst []T, alpha float32, x []T) { elementwise(opScale, dst, x, x, alpha) }

// AddScaledTo sets dst[i] to y[i]+alpha×x[i]. It rounds the product to float32,
// then the sum, and then converts to T.
func AddScaledTo[T Element](dst, y []T, alpha float32, x []T) {
	elementwise(opAddScaled, dst, x, y, alpha)
}

type operation int

const (
	opAdd operation = iota
	opSub
	opMul
	opDiv
	opScale
	opAddScaled
)

var quietNaN = math.Float32frombits(0x7fc00000)

func elementwise[T Element](op operation, dst, x, y []T, alpha float32) {
	mistake.CheckLengths("linalg", len(dst), len(x))
	mistake.CheckLengths("linalg", len(dst), len(y))
	checkSameOrApart(dst, x)
	checkSameOrApart(dst, y)
	if alpha != alpha {
		alpha = quietNaN // a payload could carry into a BF16's sign
	}
	for i, n := range isa.Chunks(len(dst)) {
		op.apply(spanOf(dst[i:]), spanOf(x[i:]), spanOf(y[i:]), n, alpha)
	}
}

func (op operation) apply(dst, x, y element.Span, n int, alpha float32) {
	if done := applyVectors(op, dst, x, y, n, alpha); done < n {
		op.applyGeneric(dst.From(done), x.From(done), y.From(done), n-done, alpha)
	}
}

func (op operation) applyGeneric(dst, x, y element.Span, total int, alpha float32) {
	var xStage, yStage [stageLen]float32
	for at, n := range isa.Pieces(total, stageLen) {
		xs, ys := widened(xStage[:n], x.From(at)), widened(yStage[:n], y.From(at))
		for i, a := range xs {
			switch b := ys[i]; op {
			case opAdd:
				a += b
			case opSub:
				a -= b
			case opMul:
				a *= b
			case opDiv:
				a /= b
			case opScale:
				a *= alpha
			case opAddScaled:
				a = float32(a*alpha) + b // the conversion forbids an FMA
			}
			if a != a {
				a = quietNaN
			}
			xStage[i] = a
		}
		store(dst.From(at), xStage[:n])
	}
}
