"""Times tf_roi against other libraries. docs/benchmarks.md has the method."""
