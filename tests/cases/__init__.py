"""Conformance cases that every backend must pass. NumPy only, so they run without TensorFlow."""
