// Apitext prints what the given packages export, one sorted line for each name,
// field and method, so that a change shows in a diff.
package main

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"log"
	"os"
	"slices"
	"strings"
)

func main() {
	var lines []string
	source := importer.ForCompiler(token.NewFileSet(), "source", nil)
	for _, path := range os.Args[1:] {
		pkg, err := source.Import(path)
		if err != nil {
			log.Fatal(err)
		}
		for _, name := range pkg.Scope().Names() {
			if token.IsExported(name) {
				for _, line := range describe(pkg.Scope().Lookup(name)) {
					lines = append(lines, pkg.Name()+": "+line)
				}
			}
		}
	}
	slices.Sort(lines)
	fmt.Println(strings.Join(lines, "\n"))
}

func describe(object types.Object) []string {
	qualify := func(pkg *types.Package) string {
		if pkg == object.Pkg() {
			return ""
		}
		return pkg.Name()
	}
	text := types.ObjectString(object, qualify)
	switch object := object.(type) {
	case *types.Const:
		return []string{text + " = " + object.Val().ExactString()}
	case *types.TypeName:
		return describeType(object.Type(), text, qualify)
	}
	return []string{text}
}

func describeType(t types.Type, text string, qualify types.Qualifier) (lines []string) {
	name, methods := "type "+types.TypeString(t, qualify), types.NewMethodSet(types.NewPointer(t))
	switch under := t.Underlying().(type) {
	case *types.Struct:
		var fields []string
		for field := range under.Fields() {
			if field.Exported() {
				fields = append(fields, field.Name()+" "+types.TypeString(field.Type(), qualify))
			}
		}
		if len(fields) < under.NumFields() {
			fields = append(fields, "unexported fields")
		}
		text = name + " struct{" + strings.Join(fields, "; ") + "}"
	case *types.Interface:
		if under.IsMethodSet() {
			text, methods = name+" interface", types.NewMethodSet(t)
		}
	}
	for method := range methods.Methods() {
		if method.Obj().Exported() {
			lines = append(lines, types.ObjectString(method.Obj(), qualify))
		}
	}
	return append(lines, text)
}
