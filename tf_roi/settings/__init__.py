"""Checks the settings of each family, and turns them into the attributes of its raw ops.

It imports neither TensorFlow nor the rest of the package, and its own modules only by relative
names. So the GPU's tests and benchmark can load it alone, on a machine without TensorFlow.
"""
