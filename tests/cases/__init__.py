"""Conformance cases that every backend must pass. They load without TensorFlow."""


class Case:
    """One call of a public function, and what a reference says that it gives."""

    dtype: str  # Of every float result.
    upstream = None  # The gradient of the first result. None checks no gradient.
    stock_gradient_compiles = True

    def arguments(self, tensor):
        """A list of tensors, or of structures of them, each made by `tensor(array, dtype)`."""
        raise NotImplementedError

    def call(self, *arguments):
        raise NotImplementedError

    def check(self, *found):
        """Takes the results, then the gradient of the first argument. Floats come as float64."""
        raise NotImplementedError
