module github.com/half/half/gpu

go 1.26.0

require (
	github.com/ebitengine/purego v0.11.3
	github.com/half/half v0.0.0-20261231123141-a0c0432cc875
	github.com/stretchr/testify v1.12.1
	golang.org/x/sys v0.51.0
)

require go.yaml.in/yaml/v3 v3.0.5 // indirect
