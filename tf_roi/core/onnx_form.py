"""How an op becomes one of ONNX's own operators. No form imports the extra's packages."""

from collections.abc import Callable
from typing import Any, NamedTuple

MARK = "in_onnx_form"


class OnnxForm(NamedTuple):
    """How an op becomes an operator of ONNX, in two steps.

    `trace` takes the raw op's arguments. It calls the native op or a stand-in, under the name
    `MARK`, in the one form that ONNX has, with stock ops before and after. It returns None for
    settings that ONNX lacks, which then take the stock form.

    `rewrite` replaces each such node of `op_type`. It takes a `tf_roi.onnx.conversion.Node`.
    """

    op_type: str
    trace: Callable[..., Any]
    rewrite: Callable[[Any], None]
