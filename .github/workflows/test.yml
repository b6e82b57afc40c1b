# Tests and times the library on the machines that most Go programmers have. .ci/run has the checks that need only one.
name: test

on:
  push:
    branches: [main]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  test:
    strategy:
      fail-fast: false
      matrix:
        os: [ubuntu-latest, ubuntu-24.04-arm, macos-latest, windows-latest]
        go: [oldstable, stable]
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    defaults:
      run:
        shell: bash
    env:
      CGO_ENABLED: "0"
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version: ${{ matrix.go }}
      - name: Show the kernels in use
        run: go run ./cmd/half version
      - name: Test
        run: go test ./...
      # This is `make test-exhaustive`, spelled out because Windows has no make.
      - name: Sweep every input
        run: go test -count=1 -timeout=0 -run Exhaustive . ./microfloat ./math16 ./checkpoint
        env:
          HALF_SWEEP_STRIDE: "1"
      - name: Print the benchmarks
        if: ${{ !cancelled() }}
        run: go run -C bench .
