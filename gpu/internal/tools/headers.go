package tools

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

const headerMacros = `
#define TEXT(x) #x
#define EXPANDED(x) TEXT(x)
#define INTEGER(T, n) (sizeof(T) == n && __builtin_classify_type((T)0) != __builtin_classify_type(0.0))
`

var callbackType = regexp.MustCompile(`\(\*\) \([^)]*\)`)

// CheckHeaders has gcc confirm the constants, and for each table of driver.Load the
// symbols' versions, the sizes of their arguments, and of what those point to.
func CheckHeaders(t *testing.T, prelude, include string, constants map[string]int64, tables ...reflect.Type) {
	gcc, list := Program(t, "gcc"), filepath.Join(t.TempDir(), "prototypes")
	compile := func(conditions []string) {
		text := prelude + headerMacros
		for _, c := range conditions {
			text += fmt.Sprintf("_Static_assert(%s, %q);\n", c, c)
		}
		cmd := exec.Command(gcc, "-fsyntax-only", "-aux-info", list, "-I", include, "-xc", "-")
		cmd.Stdin = strings.NewReader(text)
		Run(t, cmd)
	}
	compile(nil)
	prototypes, err := os.ReadFile(list)
	require.NoError(t, err)

	var conditions []string
	for name, value := range constants {
		conditions = append(conditions, fmt.Sprint(name, " == ", value))
	}
	for _, table := range tables {
		for field := range table.Fields() {
			conditions = append(conditions, assumptions(t, string(prototypes), field.Tag.Get("c"), field.Type)...)
		}
	}
	compile(conditions)
}

func assumptions(t *testing.T, prototypes, symbol string, f reflect.Type) []string {
	m := regexp.MustCompile(`extern (\w+ \*?)` + symbol + ` \((.*)\);`).FindStringSubmatch(prototypes)
	require.NotNil(t, m, "no header has %s", symbol)
	var params []string
	if m[2] != "void" {
		params = strings.Split(callbackType.ReplaceAllString(m[2], "*"), ",")
	}
	require.Len(t, params, f.NumIn(), symbol)
	all := []string{
		fmt.Sprintf("!__builtin_strcmp(EXPANDED(%s), %q)", strings.TrimSuffix(symbol, "_v2"), symbol),
		fmt.Sprintf("INTEGER(%s, %d)", m[1], f.Out(0).Size()),
	}
	for i, param := range params {
		all = append(all, fmt.Sprintf("INTEGER(%s, %d)", param, min(f.In(i).Size(), 8))) // a slice or string goes as a pointer
		if f.In(i).Kind() == reflect.Pointer && !strings.HasSuffix(param, "void *") {
			all = append(all, fmt.Sprintf("sizeof(*(%s)0) == %d", param, f.In(i).Elem().Size()))
		}
	}
	return all
}
