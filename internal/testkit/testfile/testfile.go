// Package testfile finds and reads the files that tests take expected results from.
package testfile

import (
	"compress/gzip"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Rows returns the fields of each line of a tab-separated file, gzipped if its
// name says so.
func Rows(tb testing.TB, path string) [][]string {
	tb.Helper()
	file, err := os.Open(path)
	require.NoError(tb, err)
	defer func() { require.NoError(tb, file.Close()) }()
	var r io.Reader = file
	if filepath.Ext(path) == ".gz" {
		r, err = gzip.NewReader(file)
		require.NoError(tb, err)
	}
	text, err := io.ReadAll(r)
	require.NoError(tb, err)
	var rows [][]string
	for line := range strings.Lines(string(text)) {
		rows = append(rows, strings.Split(strings.TrimRight(line, "\r\n"), "\t"))
	}
	require.NotEmpty(tb, rows)
	return rows
}

// Hex parses a field of hexadecimal digits.
func Hex(tb testing.TB, field string) uint64 {
	n, err := strconv.ParseUint(field, 16, 64)
	if err != nil {
		tb.Fatal(err)
	}
	return n
}

// Corpus returns the path of a file in the folder that HALF_CORPUS names, which
// holds other projects' test files. Without that variable it skips the test.
func Corpus(tb testing.TB, path string) string {
	tb.Helper()
	root := os.Getenv("HALF_CORPUS")
	if root == "" {
		tb.Skip("HALF_CORPUS is not set")
	}
	return filepath.Join(root, path)
}
