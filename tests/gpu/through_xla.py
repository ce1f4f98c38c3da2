"""Runs checks through the FFI handler, in programs that JAX compiles with XLA."""

import ctypes
import sys

import jax
import numpy as np

from harness.device import Array, Device, attributes_text
from tests import records
from tests.gpu import checks

# Each op is compiled anew, so these are some of every kind.
PATTERNS = ["*_random_?", "*no_boxes*", "*bad_*", "*_many_levels*", "*_rotated_[03]"]
PATTERNS += records.barrier_checks(records.ALL)


class XlaDevice(Device):
    def __init__(self, library):
        super().__init__(library)
        jax.config.update("jax_enable_x64", True)
        handler = jax.ffi.pycapsule(ctypes.CDLL(str(library)).TfRoiCudaHandler)
        jax.ffi.register_ffi_target("tf_roi", handler, platform="CUDA")

    def run(self, op):
        shapes = {
            f"input_{i}": item for i, item in enumerate(op.inputs) if not isinstance(item, Array)
        }
        operands = [
            jax.numpy.asarray(item.download(), item.dtype) for item in op.inputs[len(shapes) :]
        ]
        call = jax.ffi.ffi_call(
            "tf_roi", [jax.ShapeDtypeStruct(x.shape, jax.numpy.dtype(x.dtype)) for x in op.outputs]
        )
        text = attributes_text(op.attributes | shapes)
        results = jax.jit(lambda *given: call(*given, op=op.name, attributes=text))(*operands)
        for output, result in zip(op.outputs, results, strict=True):
            host = np.ascontiguousarray(result)
            if output.nbytes:
                self.call("Copy", output.data, host.ctypes.data, output.nbytes)


if __name__ == "__main__":
    checks.run(XlaDevice(sys.argv[1]), *(sys.argv[2:] or PATTERNS))
