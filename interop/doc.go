// Package interop runs the recipes of docs/interop.md and docs/migrating.md against the real
// libraries. It is a module of its own, so that users of half do not download them.
package interop
