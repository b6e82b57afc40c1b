// Llama generates tokens from a Llama's folder, plain or quantised, multiplying
// straight from the file. It has no tokeniser: the prompt is token numbers.
//
//	go run ./examples/llama [-prompt 1,403,407] [-n 64] [-fp8-cache] [-formats] [FOLDER]
//
// With -formats it quantises the model in each scheme, and prints the size, the
// time and how far the predictions move. Without a folder it does that on a small
// random model.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"strconv"
	"strings"
	"time"
)

func main() {
	log.SetFlags(0)
	prompt, n := flag.String("prompt", "1", "token `numbers`, with commas"), flag.Int("n", 64, "how many tokens to generate")
	formats := flag.Bool("formats", false, "compare the quantised formats")
	fp8Cache := flag.Bool("fp8-cache", false, "keep the attention cache in FP8")
	flag.Parse()
	if err := run(flag.Arg(0), *prompt, *n, *formats, *fp8Cache); err != nil {
		log.Fatal(err)
	}
}

func run(folder, promptText string, n int, formats, fp8Cache bool) error {
	scratch, err := os.MkdirTemp("", "llama")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	if folder == "" {
		folder, formats = scratch+"/random", true
		if err := makeRandom(folder); err != nil {
			return err
		}
	}
	m, err := load(folder)
	if err != nil {
		return err
	}
	defer func() { _ = m.file.Close() }()
	m.hasFP8Cache = fp8Cache
	var prompt []int
	for field := range strings.SplitSeq(promptText, ",") {
		token, err := strconv.Atoi(strings.TrimSpace(field))
		if err != nil || token < 0 || token >= m.Vocabulary {
			return fmt.Errorf("%q is not a token number below %d", field, m.Vocabulary)
		}
		prompt = append(prompt, token)
	}
	start := time.Now()
	tokens := m.generate(prompt, n, greedy)
	fmt.Printf("%v\n%s%.3g ms a token\n", tokens, spell(folder, tokens), 1e3*time.Since(start).Seconds()/float64(len(tokens)))
	if formats {
		return compareFormats(m, folder, scratch, prompt)
	}
	return nil
}

// spell returns a line of text, if the folder has a vocab.json that lists the tokens' strings.
func spell(folder string, tokens []int) string {
	var words []string
	if text, err := os.ReadFile(folder + "/vocab.json"); err != nil || json.Unmarshal(text, &words) != nil {
		return ""
	}
	var line []byte
	for _, token := range tokens {
		var b byte
		if token >= len(words) {
			continue
		}
		if _, err := fmt.Sscanf(words[token], "<0x%2X>", &b); err == nil {
			line = append(line, b)
		} else {
			line = append(line, words[token]...)
		}
	}
	return strings.TrimSpace(string(line)) + "\n"
}
