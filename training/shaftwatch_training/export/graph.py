"""Building ONNX graphs, and checking them in the runtime that the gateway uses."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx import TensorProto, helper, numpy_helper

from shaftwatch.errors import ShaftwatchError

OPSET, IR_VERSION = 17, 8  # onnx's own defaults are newer than onnxruntime can load

Shapes = Mapping[str, Sequence[int | str]]


class Graph:
    """Collects float32 operations. Each method returns the name of its result."""

    def __init__(self) -> None:
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype=dtype), name))
        return name

    def op(self, kind: str, *inputs: str, out: str | None = None, **attributes: Any) -> str:
        out = out or f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [out], **attributes))
        return out

    def serialize(self, name: str, inputs: Shapes, outputs: Shapes) -> bytes:
        def declared(shapes: Shapes) -> list[onnx.ValueInfoProto]:
            return [helper.make_tensor_value_info(key, TensorProto.FLOAT, shape) for key, shape in shapes.items()]

        graph = helper.make_graph(self._nodes, name, declared(inputs), declared(outputs), self._constants)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="shaftwatch"
        )
        onnx.checker.check_model(model)
        content: bytes = model.SerializeToString()
        return content


def require_agreement(name: str, exported: ArrayLike, trained: ArrayLike, tolerance: float = 1e-3) -> None:
    """Refuse an export whose answers in onnxruntime differ from the trained original's."""
    if not np.allclose(exported, trained, rtol=tolerance, atol=tolerance):
        worst = np.max(np.abs(np.subtract(exported, trained)))
        raise ShaftwatchError(
            f"onnxruntime disagrees with the trained {name} by {worst:.3g}, so nothing was exported. "
            "Fit again with another --seed."
        )
