"""A folder for each family of operators: its `settings`, `functions`, `layers` and other forms.

A `stock` form takes the inputs and attributes of the raw op that it replaces. It cannot raise on
bad data, so a bad box gives a crop of NaN and a bad unpool index is skipped, as on a GPU. Its
tensors have at most four dimensions and 32-bit indices, and its loops have no gradient unless they
must, which is what LiteRT, ONNX and XLA ask for.
"""
