"""Tests that need the driver double. tests/backends/test_gpu_device.py starts them."""
