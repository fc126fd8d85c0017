"""The office's package: learns from a machine's history and exports models for the gateway."""

import shaftwatch  # noqa: F401  (turns onnxruntime's telemetry off before anything imports it)
