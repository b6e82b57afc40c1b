package safetensors

import (
	"bytes"
	"errors"

	"github.com/half/half/internal/strictjson"
)

const (
	byteOrderMark = "\ufeff"
	// telling is how many bytes recognize wants: enough to pass a page's blank lines.
	telling = 256
)

// lookalikes are what people open by mistake, with how each starts, in lower case.
var lookalikes = []struct {
	what   string
	starts []string
}{
	{"a Git LFS pointer, not the file itself; fetch that with git lfs pull", []string{"version https://git-lfs"}},
	{"a zip archive, such as a PyTorch checkpoint, not safetensors", []string{"pk\x03\x04"}},
	{"a pickle, such as an old PyTorch checkpoint, not safetensors", []string{"\x80\x02", "\x80\x03", "\x80\x04", "\x80\x05"}},
	{"a GGUF file, not safetensors", []string{"gguf"}},
	{"an HTML or XML page, probably from a failed download", []string{"<!doctype", "<html", "<head", "<!--", "<?xml"}},
}

// recognize names the kind of file that begins with start, or returns nil. A
// header's length can spell any of these, so it is only for files that fail.
func recognize(start []byte) error {
	text := bytes.Clone(bytes.TrimLeft(bytes.TrimPrefix(start, []byte(byteOrderMark)), strictjson.Whitespace))
	for i, c := range text {
		if 'A' <= c && c <= 'Z' { // bytes.ToLower would mend the pickle's invalid UTF-8
			text[i] += 'a' - 'A'
		}
	}
	for _, kind := range lookalikes {
		for _, prefix := range kind.starts {
			if bytes.HasPrefix(text, []byte(prefix)) {
				return errors.New("this is " + kind.what)
			}
		}
	}
	return nil
}
