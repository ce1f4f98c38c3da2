"""Export to ONNX. It needs the extra `onnx`."""

from tf_roi.onnx.exporter import export

__all__ = ["export"]
