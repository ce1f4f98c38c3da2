"""What the families share. Nothing here imports a family.

`box_format`, `checks`, `pyramid` and every `settings` module import no TensorFlow, and import each
other by relative names. So a GPU's tests can load them on a machine without TensorFlow.
"""
