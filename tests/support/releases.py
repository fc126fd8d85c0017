"""An office that signs, a gateway's folder to install into, and real ONNX models with faults built in."""

import asyncio
import json
import shutil
import time

import numpy as np
import onnx
import onnx.parser
from msgspec.structs import replace

from shaftwatch.config.site import load_config
from shaftwatch.journal.live import Journal
from shaftwatch.models.model import load_model
from shaftwatch.readings import Reading
from shaftwatch.updates import signed
from shaftwatch.updates.store import Store
from shaftwatch_training.signing import generate_keys, load_key, sign_model
from support.agents import SetClock, command, one_channel, stored_events
from support.device import write_config
from support.programs import DEMO_MODEL

UNUSED_BUS = {"protocol": "tcp", "host": "127.0.0.1"}
RPM = 14000
NORMAL_MM = load_model(DEMO_MODEL).vibration["vibration"].spec.normal.band(RPM)[1]

# Each computes `extra`, which is zero while `on` is zero, and goes wrong when `on` is one.
FAULTS = {
    "raises": "extra = Gather(zeros, on)",
    "not a number": "minus = Neg(on)  real = Cast<to=1>(minus)  extra = Sqrt(real)",
    "hangs": """turns = Mul(on, huge)
        extra = Loop<body = turn(int64 i, bool go, float[1] x) => (bool again, float[1] y) {
            again = Identity(go)  y = Identity(x)
        }>(turns, always, zeros)""",
    "greedy": """size = Mul(on, many)  shape = Unsqueeze(size, first)  heap = Expand(zeros, shape)
        extra = ReduceSum(heap)""",
}


def altered_model(folder, fault=None, below=-1.0, **spec):
    """The demo's model, with other settings. A fault strikes when the log ratio to normal is under `below`."""
    shutil.copytree(DEMO_MODEL, folder)
    path = folder / "vibration-1.json"
    path.write_text(json.dumps({**json.loads(path.read_text()), **spec}))
    if fault:
        model = onnx.load(folder / "forecaster-1.onnx")
        last = next(node for node in model.graph.node if "forecasts" in node.output)
        last.output[0] = "sound"
        text = f"""g (float state, float sound) => (float forecasts) {{
            row = Gather(state, nought)  excess = Gather(row, nought)  low = Less(excess, below)  on = Cast<to=7>(low)
            {FAULTS[fault]}
            forecasts = Add(sound, extra)
        }}"""
        constants = {"nought": 0, "first": [0], "huge": 2**62, "many": 2**28, "always": True}
        constants |= {"below": np.float32(below), "zeros": np.zeros(1, np.float32)}
        model.graph.node.extend(onnx.parser.parse_graph(text).node)
        model.graph.initializer.extend(onnx.numpy_helper.from_array(np.array(v), k) for k, v in constants.items())
        onnx.save(model, folder / "forecaster-1.onnx")
    return folder


class Site:
    def __init__(self, folder):
        self.folder, self.store = folder, Store(folder / "state", "GT-1")
        generate_keys(folder / "keys")
        self.key = load_key(folder / "keys/signing.key")
        self.configure()

    def configure(self, bus=UNUSED_BUS, machine=None, updates=None, **settings):
        updates = {"trusted_keys": ["keys/signing.pub"], **(updates or {})}
        self.config = write_config(self.folder, bus, {**one_channel(), **(machine or {})}, updates=updates, **settings)
        return self.config

    def sign(self, sequence, model=DEMO_MODEL, machine="GT-1", out=None):
        out = out or self.folder / f"{sequence}.swm"
        sign_model(model, self.key, machine, sequence, out)
        return out

    def sign_unchecked(self, sequence, model):
        """This model's files with the demo's test vectors, which `sign` would never make."""
        path = self.sign(sequence)
        release = signed.unpack(path.read_bytes(), [self.key.public_key().public_bytes_raw()])
        files = {name: (model / name).read_bytes() for name in release.files}
        path.write_bytes(signed.pack(replace(release, files=files), self.key))
        return path

    def model(self, *words):
        return command(self.config, "model", *words)

    def install(self, sequence, model=DEMO_MODEL):
        done = self.model("install", self.sign(sequence, model))
        assert done.exit_code == 0, done.output

    def active(self):
        return json.loads(self.model("list", "--json").stdout)["machines"]["GT-1"]["active"]

    def codes(self):
        return [event["code"] for event in stored_events(self.config)]

    def record(self, values, period_s=300.0, speed=RPM, others=None):
        """Store a history that ends now."""
        clock = SetClock(time.time() - len(values) * period_s - 1)

        async def play():
            journal = Journal(load_config(self.config), clock, lambda event: None, lambda code, fact: None)
            await journal.open()
            writing = asyncio.create_task(journal.writer.run())
            for value in values:
                clock.elapsed_s += period_s
                read = {"speed": speed, "compressor": value, **(others or {})}
                journal.add_readings(clock.elapsed_s, "GT-1", {name: Reading(each) for name, each in read.items()})
            journal.close()
            await writing

        (self.folder / "state").mkdir(exist_ok=True)
        asyncio.run(play())
