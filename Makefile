PYTHON ?= python3
BIN := .venv/bin

# `make install TORCH=cpu` takes PyTorch's CPU build instead of PyPI's, which on Linux brings CUDA.
TORCH_FLAG := $(if $(TORCH),--torch-backend $(TORCH))

.PHONY: install demo test lint bench soak servers pins

install: .venv/installed

$(BIN)/uv:
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet uv

.venv/installed: pyproject.toml constraints.txt | $(BIN)/uv
	$(BIN)/uv pip install --python $(BIN)/python --compile-bytecode $(TORCH_FLAG) \
		--constraint constraints.txt --editable '.[demo]' --group dev
	touch $@

demo: install
	$(BIN)/jumpback demo

test: install
	$(BIN)/pytest

lint: install
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

bench: install
	$(BIN)/python -m benchmarks $(ONLY)

soak: install
	$(BIN)/python -m tests.faults.soak $(SOAK)

servers: install
	$(BIN)/python -m jumpback.local

# Rewrites constraints.txt from pyproject.toml, keeping the pins that still fit.
pins: | $(BIN)/uv
	$(BIN)/uv pip compile --quiet pyproject.toml --extra demo --group dev --universal \
		--python-version 3.11 --no-annotate --no-header --output-file constraints.txt
