# Each target sets up what it needs in .venv. Only Python, make and a C++ compiler must be there.
PYTHON ?= python3
TENSORFLOW_VERSION ?= 2.22
# Without this extra, TensorFlow does not see the machine's GPU.
CUDA_EXTRA := $(shell nvidia-smi --list-gpus >/dev/null 2>&1 && echo '[and-cuda]')
BIN := .venv/bin
PIP := $(BIN)/python -m pip install --no-compile
BUILD := $(BIN)/python setup.py --quiet build_ext --inplace
CC_FILES = $(shell find cc examples benchmarks -name '*.c' -o -name '*.cc' -o -name '*.h' -o -name '*.cu')
BAZEL_FILES = BUILD WORKSPACE $(shell find cc build_defs -name BUILD -o -name '*.bzl')
BUILDIFIER = $$($(BIN)/python -m build_defs.conda_tools buildifier=8.5.1)/bin/buildifier

export TF_CPP_MIN_LOG_LEVEL ?= 2
# pip compiles nothing here, so Python must keep what it compiles. Else each import takes 15 s.
unexport PYTHONDONTWRITEBYTECODE

.PHONY: build wheel docs demo detector test test-programs pytest test-slow fuzz lint format test-install bench bench-exports clean

.venv/.tensorflow-$(TENSORFLOW_VERSION):
	$(PYTHON) -m venv .venv
	$(PIP) 'setuptools>=77' py-rattler 'tensorflow$(CUDA_EXTRA)==$(TENSORFLOW_VERSION).*'
	@rm -f .venv/.tensorflow-* && touch $@

# pip would hide the compiler's progress, so the library is built first.
.venv/.package: .venv/.tensorflow-$(TENSORFLOW_VERSION) pyproject.toml setup.py
	$(BUILD)
	$(PIP) --quiet --no-build-isolation --editable .
	@touch $@

.venv/.extra-dev: PINS = 'tf-keras==$(TENSORFLOW_VERSION).*'
# Without its dependencies, of which one sends telemetry.
.venv/.extra-dev .venv/.extra-routes: BARE = openvino==2026.5.1
# The package is installed by now, so pip adds only the extra, and does not call Bazel.
.venv/.extra-%: .venv/.package
	$(PIP) 'tf_roi[$*]' $(PINS)
	$(if $(BARE),$(PIP) --no-deps $(BARE))
	@touch $@

build: .venv/.package
	$(BUILD)

# For other machines: with CUDA, and from a compiler for old systems.
wheel: .venv/.tensorflow-$(TENSORFLOW_VERSION)
	$(PIP) --quiet 'auditwheel>=6.2' patchelf
	rm -rf build/wheel build/lib.*
	TF_ROI_CUDA=$${TF_ROI_CUDA:-1} TF_ROI_MANYLINUX=1 \
	  $(BIN)/python -m pip wheel --verbose --no-build-isolation --no-deps --wheel-dir build/wheel .
	PATH="$(abspath $(BIN)):$$PATH" auditwheel repair --only-plat --plat manylinux_2_28_$$(uname -m) \
	  --exclude 'libtensorflow_*' --wheel-dir dist build/wheel/*.whl

# Any warning is an error, and a broken link gives one.
docs: .venv/.extra-docs build
	$(BIN)/sphinx-build --fail-on-warning --fresh-env --quiet --conf-dir docs --doctree-dir build/doctrees . build/docs
	@echo "The site starts at build/docs/index.html"

demo detector: export TF_ROI_CUDA_ARCHITECTURES ?= native
demo: .venv/.extra-demo build
	$(BIN)/python examples/demo.py output/demo

detector: .venv/.extra-detector $(if $(findstring --routes,$(ARGS)),.venv/.extra-routes) build
	@test -n "$(DATA)" || { echo "Name a COCO or Pascal VOC folder: make detector DATA=folder" >&2; exit 2; }
	@$(BIN)/python -m examples.faster_rcnn "$(DATA)" $(ARGS)

test: export TF_ROI_BAZEL_FLAGS += --config=strict
# Side by side, since pip, linting and pytest's start use one core. Tests wait for the programs they need.
test: build
	$(MAKE) --no-print-directory --jobs=3 test-programs lint pytest

test-programs:
	$(BIN)/python -m build_defs.bazel build $(TF_ROI_BAZEL_FLAGS) --noshow_progress //cc/testing:programs

pytest: .venv/.extra-dev
	TF_ROI_FAMILY=$(FAMILY) $(BIN)/pytest --numprocesses=auto --maxprocesses=4 --dist=worksteal

test-slow: .venv/.extra-dev build
	$(BIN)/pytest -m slow

fuzz: .venv/.extra-dev
	$(BIN)/python -m tests.fuzz $(ARGS)

lint: .venv/.extra-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	@$(BIN)/clang-format --dry-run --Werror $(CC_FILES)
	@$(BUILDIFIER) -mode=check -lint=warn $(BAZEL_FILES)

format: .venv/.extra-dev
	$(BIN)/ruff format .
	$(BIN)/ruff check --fix .
	$(BIN)/clang-format -i $(CC_FILES)
	$(BUILDIFIER) -lint=fix $(BAZEL_FILES)

# Installs the last commit as a wheel built from an sdist, and from a git URL.
test-install:
	PYTHON=$(PYTHON) bash tests/install.sh

bench: .venv/.extra-bench build
	$(BIN)/python -m benchmarks.run $(ARGS)

bench-exports: .venv/.extra-routes build
	$(BIN)/python -m benchmarks.exports $(ARGS)

clean:
	rm -rf .venv build dist output *.egg-info tf_roi/*.so tf_roi/_build_info.json
