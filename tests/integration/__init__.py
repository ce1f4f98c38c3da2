"""The operators inside TensorFlow, Keras, XLA, exports and the examples."""
