name: Test

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

jobs:
  test:
    runs-on: ubuntu-22.04
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        tensorflow: ["2.20", "2.21"]
    env:
      TENSORFLOW_VERSION: ${{ matrix.tensorflow }}
      TF_ROI_CUDA: "1" # Fetches nvcc, so that the wheel has the CUDA kernels.
      TF_ROI_BAZEL_FLAGS: --config=strict # For the wheel too, which then needs no second build.
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      - run: make test
      - run: make wheel
      - uses: actions/upload-artifact@v4
        with:
          name: wheel-for-tensorflow-${{ matrix.tensorflow }}
          path: dist/*.whl
          if-no-files-found: error
