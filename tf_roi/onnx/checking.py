"""Writes an ONNX model, if it is one that a runtime can load."""

import importlib.util

import onnx


def save_checked(model: onnx.ModelProto, path: str) -> None:
    try:
        onnx.checker.check_model(model, full_check=True)
    except (onnx.checker.ValidationError, onnx.shape_inference.InferenceError) as error:
        raise ValueError(f"the converted model is not valid ONNX: {error}") from None
    if importlib.util.find_spec("onnxruntime"):
        _load(model)
    onnx.save(model, path)


def _load(model: onnx.ModelProto) -> None:
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.log_severity_level = 4  # A failure is raised.
    try:
        onnxruntime.InferenceSession(model.SerializeToString(), options, ["CPUExecutionProvider"])
    except Exception as error:  # Its errors have no common base.
        advice = " It lacks some operators in float64, so build the model with the dtype 'float32'."
        raise ValueError(
            f"ONNX Runtime cannot load the converted model: {error}."
            + advice * ("NOT_IMPLEMENTED" in str(error))
        ) from None
