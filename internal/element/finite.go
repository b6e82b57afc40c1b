package element

import "math"

// IsFinite reports whether x is neither a NaN nor an infinity. Testing x-x would not do: where x is
// a product, the compiler may fuse the subtraction with it, and get what its rounding lost.
func IsFinite(x float32) bool { return -math.MaxFloat32 <= x && x <= math.MaxFloat32 }
