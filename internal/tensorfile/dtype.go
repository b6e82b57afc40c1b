package tensorfile

import "github.com/half/half/microfloat"

// A Class is a sort of element.
type Class uint8

// A dtype that is not listed here has the class Unknown.
const (
	Unknown Class = iota
	Boolean
	Integer
	Complex
	Float      // a real number, of 16 bits or more
	Microfloat // one of 8 bits or fewer
)

// Facts is what there is to know about a dtype.
type Facts struct {
	Name   string
	Bits   int // 0 if unknown
	Class  Class
	Format *microfloat.Format // of a Microfloat
}

// dtypes is in the reference implementation's order, which is by alignment.
var dtypes = [...]Facts{
	{"BOOL", 8, Boolean, nil},
	{"F4", 4, Microfloat, microfloat.E2M1FN},
	{"F6_E2M3", 6, Microfloat, microfloat.E2M3FN},
	{"F6_E3M2", 6, Microfloat, microfloat.E3M2FN},
	{"U8", 8, Integer, nil},
	{"I8", 8, Integer, nil},
	{"F8_E5M2", 8, Microfloat, microfloat.E5M2},
	{"F8_E4M3", 8, Microfloat, microfloat.E4M3FN},
	{"F8_E8M0", 8, Microfloat, microfloat.E8M0FNU},
	{"F8_E4M3FNUZ", 8, Microfloat, microfloat.E4M3FNUZ},
	{"F8_E5M2FNUZ", 8, Microfloat, microfloat.E5M2FNUZ},
	{"I16", 16, Integer, nil},
	{"U16", 16, Integer, nil},
	{"F16", 16, Float, nil},
	{"BF16", 16, Float, nil},
	{"I32", 32, Integer, nil},
	{"U32", 32, Integer, nil},
	{"F32", 32, Float, nil},
	{"C64", 64, Complex, nil},
	{"F64", 64, Float, nil},
	{"I64", 64, Integer, nil},
	{"U64", 64, Integer, nil},
}

var places = func() map[string]int {
	all := map[string]int{}
	for i, facts := range dtypes {
		all[facts.Name] = i + 1
	}
	return all
}()

// rank is -1 for an unknown dtype.
func rank(name string) int { return places[name] - 1 }

// FactsOf returns the zero Facts for an unknown dtype.
func FactsOf[D ~string](dtype D) Facts {
	if i := rank(string(dtype)); i >= 0 {
		return dtypes[i]
	}
	return Facts{}
}

// IsFloat reports whether elements are real floating-point numbers.
func (f Facts) IsFloat() bool { return f.Class == Float || f.Class == Microfloat }

// WordSize returns the unit of alignment and of byte order.
func (f Facts) WordSize() int {
	if f.Class == Complex {
		return f.Bits / 16
	}
	return max(1, f.Bits/8)
}

// IsReal reports whether elements are integers or real floating-point numbers.
func (f Facts) IsReal() bool { return f.IsFloat() || f.Class == Integer }

// DTypeOf returns the name of the dtype that stores a format, or "".
func DTypeOf(format *microfloat.Format) string {
	for _, facts := range dtypes {
		if facts.Format == format {
			return facts.Name
		}
	}
	return ""
}
