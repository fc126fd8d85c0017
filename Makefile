PYTHON ?= python3
ARCH ?= $(shell uname -m)
BIN := .venv/bin

.PHONY: demo test lint model installer bench

demo: .venv/.gateway
	$(BIN)/shaftwatch demo

test: .venv/.dev
	$(BIN)/pytest -q -n 2 --dist loadfile

lint: .venv/.dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy

# Rebuilds the demo's model from a simulated healthy year.
model: .venv/.dev
	mkdir -p build
	$(BIN)/shaftwatch simulate --csv build/demo-history.csv --gas-path --duration 365d --seed 1
	$(BIN)/shaftwatch-train fit build/demo-history.csv --trip 0.22 --horizon 10h --out exported_models/demo
	$(BIN)/shaftwatch-train gaspath fit build/demo-history.csv --engine docs/gas-path-engine.yaml --out exported_models/demo
	rm -f exported_models/demo/report.html

# The gateway's offline installer, in dist/. For an ARM gateway: make installer ARCH=aarch64
installer: | $(BIN)/pip
	$(BIN)/python deploy/build_installer.py --arch $(ARCH)

# The peers get an environment of their own. DATA is the folder of public data, and ONLY picks benchmarks by name.
bench: .venv-bench/.peers
	.venv-bench/bin/python benchmarks/run.py $(if $(DATA),--data $(DATA)) $(ONLY)

.venv-bench/.peers: pyproject.toml benchmarks/requirements.txt
	$(PYTHON) -m venv .venv-bench
	.venv-bench/bin/pip install --quiet --editable '.[dev]' --requirement benchmarks/requirements.txt
	touch $@

$(BIN)/pip:
	$(PYTHON) -m venv .venv

.venv/.gateway: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/.dev: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable '.[dev]'
	touch $@
