# Untested: this workflow has never run on GitHub.
name: native
on:
  push:
    branches: [main]
  pull_request:
permissions:
  contents: read

jobs:
  linux:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: ubuntu-24.04, portable: -DGGML_NATIVE=OFF }
          - { runner: ubuntu-24.04-arm, portable: -DGGML_NATIVE=OFF -DGGML_CPU_ARM_ARCH=armv8.2-a+dotprod+fp16 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    env:
      # The archive must run on other processors than the runner's.
      CMAKE_ARGS: ${{ matrix.portable }}
    steps:
      - uses: actions/checkout@v4
      - name: Allow the user namespace in which the archive is tested
        run: sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0
      - run: .ci/run
      - run: make test TESTS="--long tests/test_package.py"
      - run: make package
      - uses: actions/upload-artifact@v4
        with:
          name: hearth-${{ runner.arch }}
          path: build/hearth-*.tar.zst
          compression-level: 0

  windows-zip:
    strategy:
      fail-fast: false
      matrix:
        arch: [x86_64, aarch64]
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    container:
      image: debian:13
      # Wine runs in namespaces of its own.
      options: --privileged
    steps:
      - run: apt-get update && apt-get install --yes ca-certificates curl dpkg-dev git make
      - uses: actions/checkout@v4
      - run: make windows ARCH=${{ matrix.arch }} OUTPUT=dist
      - if: matrix.arch == 'x86_64'
        run: tools/test-windows
      - uses: actions/upload-artifact@v4
        with:
          name: hearth-windows-${{ matrix.arch }}
          path: dist/hearth-*.zip
          compression-level: 0

  onnx-model:
    runs-on: ubuntu-24.04
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
      - run: make && cp -rL "$(tools/env python tests/support/models.py onnx)" model
      - uses: actions/upload-artifact@v4
        with: { name: onnx-model, path: model }

  windows:
    needs: [windows-zip, onnx-model]
    strategy:
      fail-fast: false
      matrix:
        include:
          - { runner: windows-2025, arch: x86_64 }
          - { runner: windows-11-arm, arch: aarch64 }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    defaults:
      run:
        shell: bash
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: "hearth-windows-${{ matrix.arch }}", path: "${{ runner.temp }}" }
      - uses: actions/download-artifact@v4
        with: { name: onnx-model, path: "${{ runner.temp }}/model" }
      - name: Unpack
        shell: pwsh
        run: |
          Expand-Archive $env:RUNNER_TEMP/hearth-*.zip $env:RUNNER_TEMP/programs
          (Resolve-Path $env:RUNNER_TEMP/programs/*/bin).Path >> $env:GITHUB_PATH
      - run: hearth silicon probe
      - run: hearth silicon certify --model "$RUNNER_TEMP/model" --ctx 1024 --no-tasks --json | jq -e '.tiers.A2.status == "passed"'
      - run: hearth ask "What is the grid?" --model "$RUNNER_TEMP/model" --max-tokens 16 --no-log && hearth node stop

  # tools/env is for Linux, so this takes Homebrew's libraries at whatever versions it has.
  macos:
    runs-on: macos-15
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - run: brew install cmocka icu4c jansson libgit2 libmicrohttpd libuv ninja openssl pcre2 sqlite universal-ctags xxhash
      - run: |
          export PKG_CONFIG_PATH=$(brew --prefix icu4c)/lib/pkgconfig:$(brew --prefix sqlite)/lib/pkgconfig
          cmake -S . -B build -G Ninja
          ninja -C build product
      - run: build/bin/hearth silicon probe
