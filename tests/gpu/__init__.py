"""Tests of the CUDA backend that need no TensorFlow, for a GPU and for the emulator."""
