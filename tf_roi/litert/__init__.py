"""Export to LiteRT. Quantising needs the extra `litert`."""

from tf_roi.litert.exporter import export

__all__ = ["export"]
