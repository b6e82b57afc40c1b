package jsonedit

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestOtherBytesStay(t *testing.T) {
	const a, b, c = `"a" : 1e-05`, `"b":[-Infinity, NaN, "NaN\""]`, `"c": {"a": "é"}`
	const start, next, end = "\ufeff{\r\n\t", ",\r\n\t", "\r\n}\n"
	o := Object(start + a + next + b + next + c + end)
	assert.NoError(t, o.Check())
	assert.Equal(t, `"é"`, string(o.Get("c").Get("a")))
	assert.Equal(t, start+b+next+c+end, string(o.Without("a")))
	assert.Equal(t, start+a+next+c+end, string(o.Without("b")))
	assert.Equal(t, start+b+end, string(o.Without("a", "c")))
	assert.Equal(t, start+a+next+"\"d\": [\r\n\t\t1\r\n\t]"+end, string(o.Without("b", "c").With("d", []byte("[1]"))))
	assert.Equal(t, `{"d": [1] }`, string(Object("{ }").With("d", []byte("[1]"))))
	assert.Equal(t, start+`"a" : a`+next+`"b":b`+next+`"c": c`+end,
		string(o.Map(func(name string, _ Object) Object { return Object(name) })))
	for _, bad := range []string{"", "null", "[]", `{"a":}`} {
		assert.Error(t, Object(bad).Check(), bad)
		assert.Equal(t, bad, string(Object(bad).Without("a")))
	}
}
