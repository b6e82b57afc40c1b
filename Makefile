# Tools are pinned here and installed into .tools, so that they stay out of go.mod.
TOOLS := $(CURDIR)/.tools
LINT := $(TOOLS)/golangci-lint-v2.15.0/golangci-lint
APIDIFF_VERSION := v0.0.0-20261121134650-e1094eeca1b5
APIDIFF := $(TOOLS)/apidiff-$(APIDIFF_VERSION)/apidiff
WINE := $(TOOLS)/wine
CUDA := $(TOOLS)/cuda-13.0
OTHER_SYSTEMS := darwin/arm64 windows/amd64 js/wasm
MODULE := github.com/half/half

POSTGRES ?= $(TOOLS)/postgres
PYTHON ?= python3
STRIDE ?= 1
ALL ?= 0
SWEPT ?= . microfloat math16 checkpoint

.PHONY: test test-gpu test-interop test-transformers test-exhaustive test-cross test-race lint api-check api bench chart
.PHONY: cross-arm64 cross-arm64-max cross-s390x cross-noavx cross-avx2 cross-386 cross-purego cross-jsonv2 cross-builds
.PHONY: cross-wasm cross-windows

test:
	go test ./...

# STRIDE=N checks one block of inputs in N. ALL=1 adds every mode, policy and code path.
test-exhaustive: export HALF_SWEEP_STRIDE = $(STRIDE)
test-exhaustive: export HALF_SWEEP_ALL = $(ALL)
test-exhaustive:
	for package in $(SWEPT); do (cd $$package && go test -count=1 -timeout=0 -run Exhaustive $(TESTFLAGS)) || exit; done

# Needs linux/amd64 with qemu-user, nodejs, wine64 and gcc-mingw-w64-x86-64-win32.
# The parts are independent, so -j helps.
test-cross: cross-arm64 cross-arm64-max cross-s390x cross-noavx cross-avx2 cross-386 cross-purego cross-jsonv2 cross-builds
test-cross: cross-wasm cross-windows

# HALF_EXEC tells the command's tests how to run the binary that they build, and
# HALF_FEATURES says which kernels the CPU must get.
emulated = HALF_FEATURES=$(3) HALF_EXEC="$(2)" GOARCH=$(1) go test -short -exec "$(2)" $(4)

# These packages have every kernel, so they are all that an older amd64 CPU could change.
NUMERIC := . ./linalg ./math16 ./microfloat/... $(addprefix ./internal/,codec decimal odd scaled)

# Without the features that qemu would warn that it lacks.
HASWELL := Haswell-noTSX,-pcid,-x2apic,-tsc-deadline,-invpcid

cross-arm64:
	$(call emulated,arm64,qemu-aarch64 -cpu cortex-a53,neon,./...)
cross-arm64-max:
	HALF_FEATURES=neon+fp16+fhm GOARCH=arm64 go test -short -exec "qemu-aarch64 -cpu max,pauth=off" \
		-run 'Features|Kernel|Elementwise|Reduc|Dot|Cosine|Halfs' . ./internal/isa ./linalg
cross-s390x:
	$(call emulated,s390x,qemu-s390x,generic,./...)
cross-noavx:
	$(call emulated,amd64,qemu-x86_64 -cpu Nehalem,generic,$(NUMERIC) ./internal/isa)
cross-avx2:
	$(call emulated,amd64,qemu-x86_64 -cpu $(HASWELL),avx2,$(NUMERIC) ./internal/isa)
cross-386:
	GOARCH=386 go test -short ./...
cross-purego:
	go test -short -tags purego ./...
cross-jsonv2:
	GOEXPERIMENT=jsonv2 go test -short ./...

cross-wasm:
	PATH="$$PATH:$$(go env GOROOT)/lib/wasm" GOOS=js GOARCH=wasm go test -short $(NUMERIC) ./safetensors

# Wine only pretends to make a symbolic link, and cannot do the os.RemoveAll of safetensors' examples.
cross-windows: export WINEPREFIX = $(WINE)
cross-windows: export WINEDEBUG = -all
cross-windows: $(WINE)/drive_c/windows/system32/bcryptprimitives.dll
	GOOS=windows go test -short -exec wine $(NUMERIC)
	GOOS=windows go test -short -exec wine -run '^(Test|Fuzz)' -skip Symlinked ./safetensors

$(WINE)/drive_c/windows/system32/bcryptprimitives.dll: testdata/wine/prng.c
	mkdir -p $(WINE) && wineboot --init
	x86_64-w64-mingw32-gcc -shared -o $@ $< -ladvapi32

cross-builds:
	for target in $(OTHER_SYSTEMS); do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build ./... || exit; \
	done
	go build -asmflags=-dynlink . ./linalg ./microfloat/... ./internal/codec ./internal/scaled # as plugins do, which takes R15 from assembly

# Needs no GPU, but the Debian packages in docs/gpu.md, and micromamba. A missing tool is a failure.
# PoCL is named, since NVIDIA's OpenCL would load the stand-in for its driver.
test-gpu: $(CUDA)
	cd gpu && OCL_ICD_VENDORS=pocl.icd HALF_NEED_TOOLS=1 HALF_CUDA=$(CUDA) go test -timeout 20m ./...
	cd gpu && go run ./examples/gemm && go run ./examples/linear
	cd gpu && for target in $(OTHER_SYSTEMS) linux/arm64 linux/386; do \
		GOOS=$${target%/*} GOARCH=$${target#*/} go build ./... || exit; \
	done

# Only NVIDIA's headers, stubs and assembler: 31 MB.
$(CUDA):
	micromamba create -y -q -p $@ --no-deps -c conda-forge libcublas-dev=13.1 cuda-nvcc-tools=13.0 \
		$(foreach part,cudart-dev driver-dev crt-dev cccl,cuda-$(part)_linux-64=13.0)

# The recipes of docs/interop.md. Needs micromamba. Under root the server runs as
# nobody, who must be able to read the folder POSTGRES.
test-interop: $(POSTGRES)
	cd interop && HALF_POSTGRES=$(POSTGRES)/bin go test ./...

$(POSTGRES):
	micromamba create -y -q -p $@ -c conda-forge postgresql pgvector

# PYTHON needs torch, transformers, accelerate and compressed-tensors.
test-transformers:
	go build -o $(TOOLS)/half ./cmd/half
	HF_HUB_OFFLINE=1 $(PYTHON) interop/transformers/sweep.py $(TOOLS)/half $(SWEEPFLAGS)

test-race:
	go test -short -race ./...

lint: $(LINT)
	@unformatted=$$(gofmt -l .); test -z "$$unformatted" || { echo "not gofmt-ed: $$unformatted"; exit 1; }
	GOARCH=amd64 go vet ./...
	GOARCH=arm64 go vet ./...
	GOOS=windows go vet ./safetensors ./checkpoint/... ./cmd/... ./internal/atomicfile ./internal/mmap ./internal/ospath
	HALF_LISTING=1 go test -count=1 -run 'Listing|Declare' ./internal/isa
	GOARCH=amd64 $(LINT) run
	GOARCH=arm64 $(LINT) run
	$(LINT) run --build-tags purego
	for module in bench gpu interop; do (cd $$module && go vet ./... && $(LINT) run) || exit; done

$(LINT):
	GOBIN=$(@D) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.15.0

# The list must be up to date, since an added name is a promise too: `make api`
# rewrites it. A change that would break a user of the release always fails.
API_TEXT = go run ./internal/testkit/apitext $$(go list ./... | grep -v -e /internal/ -e /cmd/ -e /examples/) && \
	cd gpu && go run $(MODULE)/internal/testkit/apitext $(MODULE)/gpu

api-check: $(APIDIFF)
	($(API_TEXT)) | diff -u testdata/api.txt -
	@changes=$$($(APIDIFF) -m -incompatible testdata/api-138146f.bin $(MODULE) 2>&1) || { echo "$$changes"; exit 1; }; \
		! echo "$$changes" | grep -v -e '^Ignoring internal package' -e '/examples/' -e '^$$'

api:
	($(API_TEXT)) >testdata/api.txt

$(APIDIFF):
	GOBIN=$(@D) go install golang.org/x/exp/cmd/apidiff@$(APIDIFF_VERSION)

bench:
	cd bench && go run . $(BENCHFLAGS)

# Redraws the chart from the tables in docs/performance.md.
chart:
	cd bench && go run ./chart ../docs/performance.md ../docs/speed.svg
