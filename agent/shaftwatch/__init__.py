"""The gateway's package: reads sensors, judges them and warns. It never imports the training package."""

import os

__version__ = "0.1.0"

# onnxruntime reads this when it is imported, and otherwise sends telemetry to its maker.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
