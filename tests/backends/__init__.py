"""What the CPU and CUDA backends promise beyond their values."""
