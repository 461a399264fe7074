PYTHON ?= python3
export SHARED ?= ../shared
DATA ?= $(SHARED)/data/train
PEERS ?= build/peers
BIN := .venv/bin
MODEL := edgevision/models/default.forest
CORE := $(wildcard cpp_core/*.* cpp_core/*/*.*)

.PHONY: install demo test test-slow test-arm64 test-sanitizers wheel wheel-arm64 lint format \
	train labels evaluate reproduce score bench budget soak scale clean

install: .venv/installed

$(BIN)/python:
	@command -v c++ >/dev/null && $(PYTHON) -c 'import ensurepip, os, sysconfig as s; \
	  os.stat(s.get_path("include") + "/Python.h")' 2>/dev/null || \
	  { echo "Installing a compiler and Python's headers"; sudo=$$(command -v sudo); \
	    $$sudo apt-get update && $$sudo apt-get install -y g++ python3-dev python3-venv; }
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml setup.py $(CORE) | $(BIN)/python
	$(BIN)/pip install --quiet --editable '.[demo]'
	@touch $@

# The packages of one of pyproject.toml's dependency groups. On a new Python, scikit-image may have a
# wheel only of its release candidate, which serves: the tests take just its photos.
.venv/with-%: pyproject.toml | .venv/installed
	$(BIN)/pip install --quiet 'pip>=25.1'
	$(BIN)/pip install --quiet --only-binary scikit-image --group $*
	@touch $@

export VIDEO
demo: install
	@$(BIN)/edgevision demo --out build $${VIDEO:+"$$VIDEO"}

test test-slow: install .venv/with-test
	tests/system-packages.sh pg_lsclusters=postgresql
	$(BIN)/pytest $(if $(filter test-slow,$@),-m slow)

test-arm64: install .venv/with-test
	$(BIN)/pytest tests/arm64/checks.py

test-sanitizers: install .venv/with-test
	tests/core/sanitizers.sh $(BIN)/python

wheel-arm64: install .venv/with-test
	$(BIN)/python -m tests.arm64.board

budget: install .venv/with-test
	$(BIN)/python -m tests.arm64.budget

scale: install .venv/with-test
	tests/system-packages.sh pg_lsclusters=postgresql
	$(BIN)/python -m tests.scale.school

wheel: install
	$(BIN)/pip wheel --quiet --no-deps --wheel-dir dist .

lint: install .venv/with-lint
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	tests/system-packages.sh
	shellcheck .ci/run tests/*.sh tests/*/*.sh
	$(BIN)/clang-format --dry-run --Werror $(CORE)
	printf '%s\n' $(filter %.cpp,$(CORE)) | xargs -P 2 -I {} $(BIN)/clang-tidy --quiet {} -- \
	  -std=c++17 -march=native -Icpp_core $$($(BIN)/python -m pybind11 --includes | sed 's/-I/-isystem /g')

format: install .venv/with-lint
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format
	$(BIN)/clang-format -i $(CORE)

train: install
	$(BIN)/edgevision train --data $(DATA) --out $(MODEL) $(STAGE:%=--stage %)

evaluate: install
	$(BIN)/edgevision evaluate --data $(DATA)

reproduce: install
	$(BIN)/python -m edgevision.training.reproduce --data $(DATA) \
	  --room-tool $(SHARED)/tools/virtual_room.py

score: install
	$(BIN)/python $(SHARED)/tools/score.py --command $(BIN)/edgevision --need \
	  'pose.found>=98' 'pose.error<=7' 'pose.found_small>=97' 'pose.error_small<=7.5' 'pose.nose<=6' \
	  'smile.accuracy>=94' 'smile.accuracy_small>=92' 'heads.ap>=57' 'heads.precision>=85' \
	  'clip.found_seated>=99' 'clip.false_per_frame<=0.2' 'clip.false_smiles<=12' \
	  'room8.attention>=90.5' 'room30.attention>=91.5' 'room30.flicker<=3' 'room_smile.accuracy>=95'

# Without its dependencies, OpenVINO has no telemetry.
.venv/openvino: | .venv/installed
	$(BIN)/pip install --quiet --no-deps openvino
	@touch $@

# Only for the weights in this release's wheel, which OpenCV runs. None of its code is imported.
build/mediapipe: | .venv/installed
	$(BIN)/pip install --quiet --no-deps --python-version 3.12 --target $@ mediapipe==0.10.14

labels: install .venv/with-test .venv/openvino build/mediapipe
	$(BIN)/python -m edgevision.training.relabel $(DATA) $(SHARED)/tools/peers.py $(PEERS) \
	  build/mediapipe/mediapipe/modules/selfie_segmentation/selfie_segmentation.tflite

bench: install .venv/with-test .venv/openvino
	tests/system-packages.sh
	$(BIN)/python -m tests.benchmarks.race $(SHARED) $(PEERS)

soak: install .venv/with-test
	tests/system-packages.sh
	$(BIN)/python -m tests.delivery.soak

clean:
	rm -rf .venv build dist edgevision/*.so *.egg-info
