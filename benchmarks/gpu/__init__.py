"""Drives the CUDA backend without TensorFlow, on a GPU or on the emulator."""
