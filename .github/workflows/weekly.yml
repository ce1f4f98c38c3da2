name: Weekly

on:
  schedule:
    - cron: "17 3 * * 1"
  workflow_dispatch:

permissions:
  contents: read

jobs:
  long:
    runs-on: ubuntu-24.04
    timeout-minutes: 360
    strategy:
      fail-fast: false
      matrix:
        target: [test-slow, fuzz]
    env:
      TF_ROI_CUDA: "1"
      TF_ROI_CUDA_ARCHITECTURES: "90"
      TF_ROI_SEED: ${{ github.run_number }} # Other calls are drawn each week.
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.11"
      - run: sudo apt-get update
      - run: sudo apt-get install -y clang libclang-rt-dev qemu-user g++-aarch64-linux-gnu
      - run: make ${{ matrix.target }}
