"""Modules that are imported at first use, so that cases and records load without TensorFlow."""

import importlib


class _Module:
    def __init__(self, name):
        self._name = name

    def __getattr__(self, attribute):
        if attribute.startswith("_"):  # pytest looks for doctests in every global.
            raise AttributeError(attribute)
        return getattr(importlib.import_module(self._name), attribute)


keras, tf, tf_roi = map(_Module, ["keras", "tensorflow", "tf_roi"])
