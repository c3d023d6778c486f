PYTHON ?= python3
export VENV ?= .venv
BIN := $(VENV)/bin
PREFIX := $(CURDIR)/$(VENV)
PIP := $(BIN)/python -m pip install --quiet --constraint constraints.txt
COLCON := AMENT_PREFIX_PATH="$(PREFIX)" CMAKE_PREFIX_PATH="$(PREFIX)" PATH="$(PREFIX)/bin:$$PATH" \
	$(BIN)/python -m colcon --log-base $(VENV)/colcon/log

.PHONY: demo test lint ros generate bags benchmarks

demo: $(VENV)/.library
	$(BIN)/tectum demo

test: lint ros
	OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 tools/in_workspace python -m pytest -n 2 -m "not ros"
	tools/in_workspace python -m pytest -m ros

lint: $(VENV)/.test
	$(BIN)/ruff check
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports
	$(BIN)/python tools/generate.py --check

# The four packages, and the message packages that the ROS wheels lack.
ros: $(VENV)/.ros-wheels
	$(COLCON) build --merge-install --base-paths src tools/wheel_msgs/* \
		--build-base $(VENV)/colcon/build --install-base $(VENV)/colcon/install \
		--cmake-args -DPython3_EXECUTABLE="$(PREFIX)/bin/python" -DBUILD_TESTING=OFF --no-warn-unused-cli -Wno-dev

generate: $(VENV)/.library
	$(BIN)/python tools/generate.py

bags: $(VENV)/.library
	PATH="$(PREFIX)/bin:$$PATH" bags/make.sh

benchmarks: ros $(VENV)/.peers $(VENV)/trackers
	tools/in_workspace python benchmarks/run.py $(ONLY)

$(VENV)/.library: pyproject.toml constraints.txt
	$(PYTHON) -m venv $(VENV)
	$(PIP) "pip>=25.1"
	$(PIP) --editable .
	touch $@

$(VENV)/.ros-wheels: $(VENV)/.library
	$(PIP) --group ros-wheels
	$(BIN)/python tools/mend_ros_wheels.py
	touch $@

# These peers would put another OpenCV over ours.
$(VENV)/trackers:
	$(PYTHON) -m venv $@
	$@/bin/pip install --quiet trackers trackeval

$(VENV)/.test $(VENV)/.peers: $(VENV)/.%: $(VENV)/.library
	$(PIP) --group $*
	touch $@
