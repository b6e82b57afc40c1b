// Package jsonedit reads and changes the members of a JSON object as Python
// writes it, and keeps every other byte as it is.
package jsonedit

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"
	"slices"
	"strings"
)

// An Object is the text of one. Its methods treat anything else as an empty one.
type Object []byte

var stringOrExtension = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|Infinity|NaN|^\x{feff}`)

// Standard returns JSON of the same length: Python's Infinity and NaN become
// numbers, and a byte order mark spaces.
func (o Object) Standard() []byte {
	return stringOrExtension.ReplaceAllFunc(o, func(match []byte) []byte {
		switch match[0] {
		case '"':
			return match
		case 'I', 'N':
			return bytes.Repeat([]byte("9"), len(match))
		}
		return bytes.Repeat([]byte(" "), len(match))
	})
}

// Check says why o is not an object.
func (o Object) Check() error {
	var members map[string]json.RawMessage
	if err := json.Unmarshal(o.Standard(), &members); err != nil || members != nil {
		return err
	}
	return errors.New("it is not a JSON object")
}

// A member lies from the end of what comes before it, which leaves out any comma after it.
type member struct {
	name                   string
	start, key, value, end int
}

func (o Object) members() (all []member) {
	decoder := json.NewDecoder(bytes.NewReader(o.Standard()))
	if token, _ := decoder.Token(); token != json.Delim('{') {
		return nil
	}
	for start := int(decoder.InputOffset()); ; start = int(decoder.InputOffset()) {
		var value json.RawMessage
		token, _ := decoder.Token()
		name, isName := token.(string)
		if !isName || decoder.Decode(&value) != nil {
			return all
		}
		end := int(decoder.InputOffset())
		all = append(all, member{name, start, start + bytes.IndexByte(o[start:], '"'), end - len(value), end})
	}
}

// Get returns a member's value, or nil.
func (o Object) Get(name string) (value Object) {
	for _, m := range o.members() {
		if m.name == name {
			value = o[m.value:m.end]
		}
	}
	return value
}

// Map replaces each value with what change returns for it.
func (o Object) Map(change func(name string, value Object) Object) (out Object) {
	at := 0
	for _, m := range o.members() {
		out, at = append(append(out, o[at:m.value]...), change(m.name, o[m.value:m.end])...), m.end
	}
	return append(out, o[at:]...)
}

// Without removes the members that have any of the names.
func (o Object) Without(names ...string) (out Object) {
	at, isFirst := 0, true
	for _, m := range o.members() {
		if out, at = append(out, o[at:m.start]...), m.end; slices.Contains(names, m.name) {
			continue
		}
		before := o[m.start:m.key]
		if isFirst {
			before = before[bytes.IndexByte(before, ',')+1:]
		}
		out, isFirst = append(append(out, before...), o[m.key:m.end]...), false
	}
	return append(out, o[at:]...)
}

// With adds a last member to a true object, indented as the one before it.
func (o Object) With(name string, value json.RawMessage) Object {
	at, before := bytes.IndexByte(o, '{')+1, ""
	if all := o.members(); len(all) > 0 {
		last := all[len(all)-1]
		space := string(o[last.start:last.key])
		at, before = last.end, ","+space[strings.IndexByte(space, ',')+1:]
	}
	if line := strings.LastIndexByte(before, '\n'); line >= 0 {
		var indented bytes.Buffer
		_ = json.Indent(&indented, value, "", before[line+1:]) // the caller marshalled it
		value = bytes.ReplaceAll(indented.Bytes(), []byte("\n"), []byte(before[1:]))
	}
	return slices.Concat(o[:at], Object(before+`"`+name+`": `), Object(value), o[at:])
}
