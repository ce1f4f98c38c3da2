"""Times exported operators in their runtimes: `python -m benchmarks.exports`."""
