"""Slow, plain NumPy statements of the operators. They share no code with the package."""
