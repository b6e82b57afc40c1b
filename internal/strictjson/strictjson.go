// Package strictjson reads JSON strictly. json.Unmarshal would ignore the case of
// field names, take null for zero, and let a repeated name win.
package strictjson

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"
)

// Whitespace is JSON's.
const Whitespace = " \t\r\n"

// Tokens is a place in a document.
type Tokens struct {
	text    []byte
	decoder *json.Decoder
}

// ReadDocument calls member for each name in the object that is all of text.
func ReadDocument(text []byte, what string, member func(t Tokens, name string) error) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%s is not valid UTF-8", what)
	}
	t := Tokens{text, json.NewDecoder(bytes.NewReader(text))}
	t.decoder.UseNumber()
	if token, err := t.next(); err != nil {
		return err
	} else if token != json.Delim('{') {
		return fmt.Errorf("%s is not a JSON object", what)
	}
	if err := t.members(func(name string) error { return member(t, name) }); err != nil {
		return err
	}
	if rest := bytes.TrimLeft(text[t.decoder.InputOffset():], Whitespace); len(rest) > 0 {
		return fmt.Errorf("%s has %.8q after its JSON, where only spaces may follow", what, rest)
	}
	return nil
}

func (t Tokens) next() (json.Token, error) {
	start := t.decoder.InputOffset()
	token, err := t.decoder.Token()
	if s, is := token.(string); is && strings.Contains(s, "\ufffd") {
		// The decoder puts this character in place of half a surrogate pair.
		raw := strings.ToLower(strings.ReplaceAll(string(t.text[start:t.decoder.InputOffset()]), `\\`, " "))
		if strings.Count(s, "\ufffd") > strings.Count(raw, "\ufffd")+strings.Count(raw, `\ufffd`) {
			return nil, fmt.Errorf("%.200q has half a surrogate pair, which is not valid UTF-8", s)
		}
	}
	return token, t.explain(err)
}

// Skip passes over a value.
func (t Tokens) Skip() error { return t.explain(t.decoder.Decode(&skipped{})) }

type skipped struct{}

func (*skipped) UnmarshalJSON([]byte) error { return nil }

// Fields reads an object in one piece, which takes a fraction of the time that its
// tokens do. It sets values[i] to the text of the member names[i], or to nil.
func (t Tokens) Fields(what string, names []string, values [][]byte) error {
	start := t.decoder.InputOffset()
	if err := t.Skip(); err != nil {
		return err
	}
	text := bytes.TrimLeft(t.text[start:t.decoder.InputOffset()], ":"+Whitespace)
	if text[0] != '{' {
		return fmt.Errorf("%s is not a JSON object", what)
	}
	clear(values)
	var others []string
	for key, rest := cutValue(text[1:]); len(key) > 0; key, rest = cutValue(rest) {
		var value []byte
		value, rest = cutValue(rest)
		switch name := Unquote(key); {
		case !slices.Contains(names, name):
			others = append(others, name)
		case values[slices.Index(names, name)] != nil:
			return fmt.Errorf("the field %q is repeated", name)
		default:
			values[slices.Index(names, name)] = value
		}
	}
	slices.Sort(others)
	for i := 1; i < len(others); i++ {
		if others[i] == others[i-1] {
			return fmt.Errorf("the field %.200q is repeated", others[i])
		}
	}
	return nil
}

// cutValue splits the inside of a valid object after its next name or value.
func cutValue(text []byte) (value, rest []byte) {
	for i, depth := 0, 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '"':
			for i++; text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case c == '[' || c == '{':
			depth++
		case depth == 0 && (c == ':' || c == ',' || c == '}'):
			return bytes.TrimSpace(text[:i]), text[i+1:]
		case c == ']' || c == '}':
			depth--
		}
	}
	return nil, nil
}

// Unquote returns the string that a valid value is, or else "".
func Unquote(value []byte) string {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1])
	}
	var s string
	_ = json.Unmarshal(value, &s)
	return s
}

func (t Tokens) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon")
	}
	return fmt.Errorf("invalid JSON near its byte %d: %w", t.decoder.InputOffset(), err)
}

// members reads the rest of an open object. member must read each value.
func (t Tokens) members(member func(name string) error) error {
	for {
		token, err := t.next()
		name, isName := token.(string)
		if !isName {
			return err // or the closing brace: the decoder allows nothing else here
		}
		if err := member(name); err != nil {
			return err
		}
	}
}

// StringMap reads an object of at most so many strings, or null as nil.
func (t Tokens) StringMap(what string, most int) (map[string]string, error) {
	token, err := t.next()
	if err != nil || token == nil {
		return nil, err
	}
	if token != json.Delim('{') {
		return nil, fmt.Errorf("%s is not a JSON object", what)
	}
	values := map[string]string{}
	return values, t.members(func(name string) error {
		if _, repeated := values[name]; repeated {
			return fmt.Errorf("%.200q is repeated in %s", name, what)
		}
		if len(values) == most {
			return fmt.Errorf("%s has more than the limit of %d keys", what, most)
		}
		token, err := t.next()
		value, isString := token.(string)
		if err == nil && !isString {
			return fmt.Errorf("%.200q in %s is not a string", name, what)
		}
		values[name] = value
		return err
	})
}
