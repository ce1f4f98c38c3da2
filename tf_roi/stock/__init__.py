"""Every operator in stock TensorFlow ops, for runtimes that cannot load the op library.

Each form takes the inputs and attributes of the raw op that it replaces. Nothing here can raise on
bad data, so a bad box gives a crop of NaN and a bad unpool index is skipped, as on a GPU. Tensors
have at most four dimensions and 32-bit indices, and loops have no gradient unless they must, which
is what LiteRT, ONNX and XLA ask for.
"""
