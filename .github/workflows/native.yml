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
