// Package interop runs the recipes of docs/interop.md against the real libraries. It
// is a module of its own, so that users of half do not download them.
package interop
