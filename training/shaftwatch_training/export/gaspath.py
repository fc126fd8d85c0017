"""The gas-path part of a model folder."""

from pathlib import Path

import numpy as np

from shaftwatch.models.gaspath import GasPathModel
from shaftwatch.models.gaspath_format import KIND, VERSION, Spec
from shaftwatch.models.manifest import Part, to_json
from shaftwatch_training.export.folder import existing_parts, write_parts
from shaftwatch_training.export.graph import Graph, require_agreement
from shaftwatch_training.gaspath.baseline import Baseline
from shaftwatch_training.gaspath.engine.gas import Array


def export_model(spec: Spec, baseline: Baseline, signatures: Array) -> GasPathModel:
    """`signatures` holds polynomial coefficients as (term, cause, sensor)."""
    model, points = GasPathModel(spec, _graph(baseline, signatures)), baseline.points
    expected, found, reach = model.expect(points)
    require_agreement("gas-path baseline", expected / baseline.expect(points), 1.0, tolerance=1e-4)
    require_agreement("fault signatures", found, baseline.basis.evaluate(points, signatures), tolerance=1e-2)
    require_agreement("range of conditions", reach, baseline.basis.reach(points), tolerance=2e-2)
    return model


def write_gaspath(folder: Path, model: GasPathModel) -> None:
    """One part holds the models of steady running and of transients, and a fit replaces only its own."""
    mode = "transient" if model.spec.lags_s else "steady"
    roles = {mode: f"gaspath-{mode}.json", f"{mode}_graph": f"gaspath-{mode}.onnx"}
    files = dict(zip(roles.values(), (to_json(model.spec), model.graph), strict=True))
    inputs = {signal.name: signal.unit for signal in model.spec.signals} if mode == "steady" else {}
    for part in existing_parts(folder):
        if part.kind == KIND and part.version == VERSION:
            kept = {role: name for role, name in part.files.items() if role not in roles}
            roles, inputs = roles | kept, inputs or part.inputs
            files |= {name: (folder / name).read_bytes() for name in kept.values()}
    write_parts(folder, [Part(KIND, VERSION, "gas_path", inputs, dict(sorted(roles.items())))], files)


def _graph(baseline: Baseline, signatures: Array) -> bytes:
    basis, graph = baseline.basis, Graph()
    op, constant = graph.op, graph.constant
    centred = op("Sub", "conditions", constant(basis.centre))
    scaled = op("Pad", op("Mul", centred, constant(basis.gain)), constant([0, 1, 0, 0], np.int64), constant(1))
    terms = op("ReduceProd", op("Gather", scaled, constant(basis.factors, np.int64), axis=1), axes=[2], keepdims=0)
    op("MatMul", terms, constant(baseline.coefficients), out="expected")
    flat = op("MatMul", terms, constant(signatures.reshape(len(signatures), -1)))
    op("Reshape", flat, constant([-1, *signatures.shape[1:]], np.int64), out="signatures")
    box = op("ReduceMax", op("Div", op("Abs", centred), constant(basis.half_width)), axes=[1], keepdims=0)
    leverage = op("ReduceL2", op("MatMul", terms, constant(basis.leverage)), axes=[1], keepdims=0)
    op("Max", box, leverage, out="reach")
    causes, sensors = signatures.shape[1:]
    return graph.serialize(
        "gas_path",
        {"conditions": ["samples", len(basis.centre)]},
        {"expected": ["samples", sensors], "signatures": ["samples", causes, sensors], "reach": ["samples"]},
    )
