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

    def __init__(self, prefix: str = "") -> None:
        self._prefix = prefix  # a loop's body must share no name with the graph around it
        self._nodes: list[onnx.NodeProto] = []
        self._constants: list[TensorProto] = []

    def constant(self, values: ArrayLike, dtype: type = np.float32) -> str:
        name = f"{self._prefix}c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(values, dtype=dtype), name))
        return name

    def op(self, kind: str, *inputs: str, out: str | None = None, **attributes: Any) -> str:
        out = out or f"{self._prefix}n{len(self._nodes)}"
        self._nodes.append(helper.make_node(kind, inputs, [out], **attributes))
        return out

    def scan(self, body: "Graph", first: str, steps: int, carried: Shapes, results: Shapes) -> str:
        """Run `body` so many times. Its first result is carried into the next run; its second is returned, stacked."""
        clock, stacked = self.constant(np.zeros((steps, 1))), f"{self._prefix}n{len(self._nodes)}"
        loop = body._graph("step", {**carried, f"{stacked}_tick": [1]}, results)
        outputs = [f"{stacked}_last", stacked]
        self._nodes.append(helper.make_node("Scan", [first, clock], outputs, body=loop, num_scan_inputs=1))
        return stacked

    def serialize(self, name: str, inputs: Shapes, outputs: Shapes) -> bytes:
        graph = self._graph(name, inputs, outputs)
        model = helper.make_model(
            graph, opset_imports=[helper.make_opsetid("", OPSET)], ir_version=IR_VERSION, producer_name="shaftwatch"
        )
        onnx.checker.check_model(model)
        content: bytes = model.SerializeToString()
        return content

    def _graph(self, name: str, inputs: Shapes, outputs: Shapes) -> onnx.GraphProto:
        def declared(shapes: Shapes) -> list[onnx.ValueInfoProto]:
            return [helper.make_tensor_value_info(key, TensorProto.FLOAT, shape) for key, shape in shapes.items()]

        return helper.make_graph(self._nodes, name, declared(inputs), declared(outputs), self._constants)


def require_agreement(name: str, exported: ArrayLike, trained: ArrayLike, tolerance: float = 1e-3) -> None:
    """Refuse an export whose answers in onnxruntime differ from the trained original's."""
    if not np.allclose(exported, trained, rtol=tolerance, atol=tolerance):
        worst = np.max(np.abs(np.subtract(exported, trained)))
        raise ShaftwatchError(
            f"onnxruntime disagrees with the trained {name} by {worst:.3g}, so nothing was exported. "
            "Fit again with another --seed."
        )
