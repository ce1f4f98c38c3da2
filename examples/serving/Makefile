# Exports a model with Python, then builds and runs a C program that serves it without.
PYTHON ?= ../../.venv/bin/python
OUT ?= ../../output/serving

run: $(OUT)/serve
	$(OUT)/serve $(OUT)/model $(TF_ROI)

$(OUT)/serve: serve.c $(OUT)/paths.mk
	$(CC) -Wall -Wextra -Werror -isystem $(TENSORFLOW)/include $< -o $@ $(LDFLAGS) -L$(TENSORFLOW) \
	  -l:libtensorflow_cc.so.2 -l:libtensorflow_framework.so.2 -Wl,-rpath,$(TENSORFLOW)

$(OUT)/paths.mk: export.py
	mkdir -p $(OUT)
	$(PYTHON) $< $(OUT)/model > $@

.PHONY: run
.DELETE_ON_ERROR:
include $(OUT)/paths.mk
