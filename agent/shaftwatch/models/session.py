"""The one place that opens onnxruntime."""

from typing import Any

import onnxruntime

from shaftwatch.models.manifest import ModelError


def open_session(graph: bytes, name: str) -> Any:
    """Load an ONNX graph to run on the calling thread alone."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.enable_cpu_mem_arena = False
    # Our graphs are too small to gain from either, and both cost memory in every session.
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.add_session_config_entry("session.disable_prepacking", "1")
    options.log_severity_level = 4  # errors arrive as exceptions
    try:
        return onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
    except Exception as error:  # onnxruntime's errors share no narrower base
        raise ModelError(f"{name} is not a usable ONNX file: {error}. Copy the model again, or refit it.") from error
