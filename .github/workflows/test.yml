name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    strategy:
      fail-fast: false
      matrix:
        tensorflow: ["2.20", "2.21", "2.22"]
    env:
      TENSORFLOW_VERSION: ${{ matrix.tensorflow }}
      PYTHON: python3 # The one that is set up below.
      TF_ROI_CUDA: "1" # Fetches nvcc, which the runner lacks.
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: .ci/run
      - run: make wheel
      - uses: actions/upload-artifact@v6
        with:
          name: wheel-for-tensorflow-${{ matrix.tensorflow }}
          path: dist/*.whl
          if-no-files-found: error
