PYTHON ?= python3
BIN := .venv/bin
DATA ?= ../shared/data

.PHONY: run test shipped-models

run: .venv/installed
	$(BIN)/candor app

# One BLAS thread a process: the tests already fill the cores.
test: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports
	OPENBLAS_NUM_THREADS=1 $(BIN)/pytest -n 2 --dist worksteal

shipped-models: .venv/installed
	$(BIN)/python -m scripts.build_lung_nodule $(DATA)/lidc-nodules.zip
	$(BIN)/python -m scripts.build_outliner $(DATA)/lidc-nodules.zip

$(BIN)/python:
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet -e .
	touch $@

.venv/installed-dev: pyproject.toml requirements.txt | $(BIN)/python
	$(BIN)/pip install --quiet -e ".[dev]"
	command -v chromium || command -v chromium-browser \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -q && apt-get install -qy chromium; } \
		|| $(BIN)/playwright install chromium
	{ command -v Orthanc || test -x /usr/sbin/Orthanc; } && command -v dciodvfy \
		|| { [ "$$(id -u)" = 0 ] && apt-get update -q \
			&& apt-get install -qy --no-install-recommends orthanc orthanc-dicomweb dicom3tools gcc; } \
		|| echo "The PACS tests need Debian's orthanc, orthanc-dicomweb and dicom3tools."
	touch $@ .venv/installed
