package safetensors

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"unicode/utf8"
)

const whitespace = " \t\r\n"

// tokens reads JSON strictly. json.Unmarshal would ignore the case of field
// names, take null for zero, and let a repeated name win.
type tokens struct {
	text    []byte
	decoder *json.Decoder
}

// readDocument calls member for each name in the object that is all of text.
func readDocument(text []byte, what string, member func(t tokens, name string) error) error {
	if !utf8.Valid(text) {
		return fmt.Errorf("%s is not valid UTF-8", what)
	}
	t := tokens{text, json.NewDecoder(bytes.NewReader(text))}
	t.decoder.UseNumber()
	if token, err := t.next(); err != nil {
		return err
	} else if token != json.Delim('{') {
		return fmt.Errorf("%s is not a JSON object", what)
	}
	if err := t.members(func(name string) error { return member(t, name) }); err != nil {
		return err
	}
	if rest := bytes.TrimLeft(text[t.decoder.InputOffset():], whitespace); len(rest) > 0 {
		return fmt.Errorf("%s has %.8q after its JSON, where only spaces may follow", what, rest)
	}
	return nil
}

func (t tokens) next() (json.Token, error) {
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

func (t tokens) skip() error { return t.explain(t.decoder.Decode(new(json.RawMessage))) }

// fields is an object's values, as text.
type fields map[string]json.RawMessage

// fields reads an object in one piece, which takes half the time that its tokens do.
func (t tokens) fields(into *fields, what string) error {
	clear(*into)
	start := t.decoder.InputOffset()
	err := t.decoder.Decode(into)
	if _, wrongType := errors.AsType[*json.UnmarshalTypeError](err); wrongType || err == nil && *into == nil {
		return fmt.Errorf("%s is not a JSON object", what)
	}
	if err != nil {
		return t.explain(err)
	}
	// Every member has a colon, so only with more of them can a name have been lost.
	text := bytes.TrimLeft(t.text[start:t.decoder.InputOffset()], ":"+whitespace)
	if bytes.Count(text, []byte(":")) == len(*into) {
		return nil
	}
	seen := map[string]bool{}
	return readDocument(text, what, func(t tokens, name string) error {
		if seen[name] {
			return fmt.Errorf("the field %.200q is repeated", name)
		}
		seen[name] = true
		return t.skip()
	})
}

func (t tokens) explain(err error) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF):
		return errors.New("the JSON ends too soon")
	}
	return fmt.Errorf("invalid JSON near its byte %d: %w", t.decoder.InputOffset(), err)
}

// members reads the rest of an open object. member must read each value.
func (t tokens) members(member func(name string) error) error {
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

// stringMap reads an object of strings, or null as nil.
func (t tokens) stringMap(what string) (map[string]string, error) {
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
		token, err := t.next()
		value, isString := token.(string)
		if err == nil && !isString {
			return fmt.Errorf("%.200q in %s is not a string", name, what)
		}
		values[name] = value
		return err
	})
}

// counts returns a field that is an array of whole numbers below 2^bits. The
// decoder has checked its syntax, and any other kind of item fails at its first byte.
func counts[T int | int64](f fields, what string, bits int) ([]T, error) {
	array := f[what]
	if array[0] != '[' {
		return nil, fmt.Errorf("%s is not a JSON array", what)
	}
	values := make([]T, 0, 2)
	for item := range bytes.FieldsFuncSeq(array[1:len(array)-1], func(c rune) bool { return c == ',' || c <= ' ' }) {
		n, err := strconv.ParseUint(string(item), 10, bits)
		switch {
		case err == nil:
			values = append(values, T(n))
		case item[0] == '-':
			return nil, fmt.Errorf("%s holds %.30s, which is negative", what, item)
		case errors.Is(err, strconv.ErrRange):
			return nil, fmt.Errorf("%s holds %.30s, which overflows", what, item)
		case '0' <= item[0] && item[0] <= '9':
			return nil, fmt.Errorf("%s holds %.30s, which is not an integer", what, item)
		default:
			return nil, fmt.Errorf("%s holds something that is not a number", what)
		}
	}
	return values, nil
}
