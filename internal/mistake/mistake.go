// Package mistake holds the panic that every package has for unequal lengths.
package mistake

import "strconv"

// CheckLengths panics with Lengths, in the name of a package, unless x equals y.
func CheckLengths(pkg string, x, y int) {
	if x != y {
		panic(Lengths{pkg, x, y})
	}
}

// Lengths puts off building its message, so that CheckLengths inlines.
type Lengths struct {
	Package string
	X, Y    int
}

func (e Lengths) Error() string {
	return e.Package + ": lengths differ: " + strconv.Itoa(e.X) + " and " + strconv.Itoa(e.Y)
}
