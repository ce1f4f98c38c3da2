"""What the tests and the benchmarks both need. It imports neither, nor TensorFlow."""
