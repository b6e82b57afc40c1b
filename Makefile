# Tools are pinned here and installed into .tools, so that they stay out of go.mod.
TOOLS := $(CURDIR)/.tools
LINT := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint

STRIDE ?= 1
ALL ?= 0
SWEPT ?= . microfloat

.PHONY: test test-exhaustive test-cross test-race lint bench

test:
	go test ./...

# STRIDE=N checks one block of inputs in N. ALL=1 adds every mode, policy and code path.
test-exhaustive: export HALF_SWEEP_STRIDE = $(STRIDE)
test-exhaustive: export HALF_SWEEP_ALL = $(ALL)
test-exhaustive:
	for package in $(SWEPT); do (cd $$package && go test -count=1 -timeout=0 -run Exhaustive $(TESTFLAGS)) || exit; done

# Needs qemu-user on linux/amd64.
test-cross:
	GOARCH=arm64 go test -short -exec "qemu-aarch64 -cpu cortex-a53" ./...
	GOARCH=s390x go test -short -exec qemu-s390x ./...
	go test -short -exec "qemu-x86_64 -cpu Nehalem" ./...
	GOARCH=386 go test -short ./...
	go test -short -tags purego ./...
	for target in darwin/arm64 darwin/amd64 windows/amd64 windows/arm64 js/wasm wasip1/wasm; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build ./... || exit; \
	done

test-race:
	go test -short -race ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not gofmt-ed: $$unformatted"; exit 1; }
	GOARCH=amd64 go vet ./...
	GOARCH=arm64 go vet ./...
	GOARCH=amd64 $(LINT) run
	GOARCH=arm64 $(LINT) run
	$(LINT) run --build-tags purego
	cd bench && go vet ./... && $(LINT) run

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

bench:
	cd bench && go run . $(BENCHFLAGS)
