name: wheels

on:
  push:
    tags: ["v*"]
  pull_request:
  workflow_dispatch:

permissions:
  contents: read

jobs:
  wheel:
    strategy:
      fail-fast: false
      matrix:
        include:
          - { os: ubuntu-24.04, target: x86_64 }
          - { os: ubuntu-24.04-arm, target: aarch64 }
          - { os: macos-15, target: universal2-apple-darwin }
          - { os: windows-2025, target: x64 }
    runs-on: ${{ matrix.os }}
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          target: ${{ matrix.target }}
          manylinux: auto
          args: --release --locked --out dist
      - name: Install the wheel and run each job
        shell: bash
        run: scripts/check-install dist/*.whl
      - uses: actions/upload-artifact@v7
        with:
          name: wheel-${{ matrix.os }}
          path: dist

  source:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      # Installing the source distribution compiles it here, outside the action's container.
      - run: rustup update stable && rustup default stable
      - uses: PyO3/maturin-action@v1
        with:
          rust-toolchain: stable
          command: sdist
          args: --out dist
      - name: Build from the source distribution and run each job
        run: scripts/check-install dist/*.tar.gz
      - uses: actions/upload-artifact@v7
        with:
          name: source
          path: dist
