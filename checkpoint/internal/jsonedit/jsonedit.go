// Package jsonedit reads and changes the members of a JSON object as Python
// writes it, and keeps every other byte as it is.
//
// Changing the dtype in {"dtype" : "float32", "eps": 1e-05, "max": Infinity} leaves the odd space,
// the spelling of eps and the Infinity, all of which encoding/json would change or refuse.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"iter"
	"slices"
	"strconv"
	"strings"
)

// An Object is the text of a JSON object. Its methods treat any other text as an empty one.
type Object []byte

const byteOrderMark = "\ufeff"

// Standard returns JSON of the same length: Python's Infinity and NaN become
// numbers, and a byte order mark becomes spaces.
func (o Object) Standard() []byte {
	text := bytes.Clone(o)
	blot := func(at int, word string, with byte) {
		if bytes.HasPrefix(text[at:], []byte(word)) {
			copy(text[at:], bytes.Repeat([]byte{with}, len(word)))
		}
	}
	blot(0, byteOrderMark, ' ')
	isInString := false
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			isInString = !isInString
		case isInString && c == '\\':
			i++
		case !isInString && c == 'I':
			blot(i, "Infinity", '9')
		case !isInString && c == 'N':
			blot(i, "NaN", '9')
		}
	}
	return text
}

// IsObject reports whether a member's value is an object itself.
func (o Object) IsObject() bool { return len(o) > 0 && o[0] == '{' }

// Check says why o is not an object.
func (o Object) Check() error {
	var nothing *struct{}
	err := json.Unmarshal(o.Standard(), &nothing)
	if _, isOtherType := errors.AsType[*json.UnmarshalTypeError](err); isOtherType || err == nil && nothing == nil {
		return errors.New("it is not a JSON object")
	}
	return err
}

// A member is where one name and its value lie in an object's text. It starts where
// the member before it ends, so it has the comma before it and not the one after.
type member struct {
	name                   string
	start, key, value, end int
}

func (o Object) members() iter.Seq[member] {
	return func(yield func(member) bool) {
		decoder := json.NewDecoder(bytes.NewReader(o.Standard()))
		if token, _ := decoder.Token(); token != json.Delim('{') {
			return
		}
		var value json.RawMessage
		for {
			start := int(decoder.InputOffset())
			token, _ := decoder.Token()
			name, isName := token.(string)
			if !isName || decoder.Decode(&value) != nil {
				return
			}
			end := int(decoder.InputOffset())
			if !yield(member{name, start, start + bytes.IndexByte(o[start:], '"'), end - len(value), end}) {
				return
			}
		}
	}
}

// All yields the name and the value of each member.
func (o Object) All() iter.Seq2[string, Object] {
	return func(yield func(string, Object) bool) {
		for m := range o.members() {
			if !yield(m.name, o[m.value:m.end]) {
				return
			}
		}
	}
}

// Get returns a member's value, or nil. Of two with one name, the last counts.
func (o Object) Get(name string) (found Object) {
	for key, value := range o.All() {
		if key == name {
			found = value
		}
	}
	return found
}

// Map replaces each value with what change returns for it.
func (o Object) Map(change func(name string, value Object) Object) (out Object) {
	at := 0
	for m := range o.members() {
		out = append(out, o[at:m.value]...)
		out = append(out, change(m.name, o[m.value:m.end])...)
		at = m.end
	}
	return append(out, o[at:]...)
}

// Without removes the members that have any of the names.
func (o Object) Without(names ...string) Object {
	return o.Delete(func(name string, _ Object) bool { return slices.Contains(names, name) })
}

// Delete removes the members for which isUnwanted is true.
func (o Object) Delete(isUnwanted func(name string, value Object) bool) (out Object) {
	at, isFirst := 0, true
	for m := range o.members() {
		out = append(out, o[at:m.start]...)
		at = m.end
		if isUnwanted(m.name, o[m.value:m.end]) {
			continue
		}
		start := m.start
		if isFirst {
			start += bytes.IndexByte(o[m.start:m.key], ',') + 1
		}
		out = append(out, o[start:m.end]...)
		isFirst = false
	}
	return append(out, o[at:]...)
}

// With adds a last member to a true object, indented as the one before it.
func (o Object) With(name string, value json.RawMessage) Object {
	at, before := bytes.IndexByte(o, '{')+1, ""
	for m := range o.members() {
		space := string(o[m.start:m.key])
		at = m.end
		before = "," + space[strings.IndexByte(space, ',')+1:]
	}
	if line := strings.LastIndexByte(before, '\n'); line >= 0 {
		var indented bytes.Buffer
		_ = json.Indent(&indented, value, "", before[line+1:]) // The caller marshalled it.
		value = bytes.ReplaceAll(indented.Bytes(), []byte("\n"), []byte(before[1:]))
	}
	return slices.Concat(o[:at], Object(before+`"`+name+`": `), Object(value), o[at:])
}

// Canonical returns the text without spaces, and with the members of each object sorted.
// So it is the same for a config that a tool has only saved again.
func (o Object) Canonical() string { return o.canonical(0) }

func (o Object) canonical(depth int) string {
	const deepest = 8 // Each level reads its text again, so the depth must have a bound.
	if !o.IsObject() || depth == deepest {
		return strings.Join(strings.Fields(string(o)), "")
	}
	var members []string
	for name, value := range o.All() {
		members = append(members, strconv.Quote(name)+":"+value.canonical(depth+1))
	}
	slices.Sort(members)
	return "{" + strings.Join(members, ",") + "}"
}
