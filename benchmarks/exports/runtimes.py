"""Each takes a file and its inputs, and returns a function that runs it and gives the results."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import openvino
from ai_edge_litert.interpreter import Interpreter

Run = Callable[[], list[Any]]


def onnx_runtime(path: Path, arrays: list[np.ndarray], threads: int) -> Run:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    runtime = onnxruntime.InferenceSession(path, options, ["CPUExecutionProvider"])
    inputs = {x.name: array for x, array in zip(runtime.get_inputs(), arrays, strict=True)}
    return lambda: runtime.run(None, inputs)


def open_vino(path: Path, arrays: list[np.ndarray], threads: int) -> Run:
    settings = {"INFERENCE_NUM_THREADS": threads, "INFERENCE_PRECISION_HINT": "f32"}
    request = openvino.Core().compile_model(path, "CPU", settings).create_infer_request()
    return lambda: list(request.infer(arrays, share_inputs=True, share_outputs=True).values())


def litert(path: Path, arrays: list[np.ndarray], threads: int) -> Run:
    """The inputs are copied in once, as a network before the operator would leave them there."""
    interpreter = Interpreter(str(path), num_threads=threads)
    interpreter.allocate_tensors()
    for details, array in zip(interpreter.get_input_details(), arrays, strict=True):
        interpreter.set_tensor(details["index"], array)
    outputs = [interpreter.tensor(x["index"]) for x in interpreter.get_output_details()]

    def run() -> list[Any]:
        interpreter.invoke()
        return [view() for view in outputs]

    return run
