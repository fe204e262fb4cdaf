BIN := .venv/bin
PIP := $(BIN)/pip install --quiet --constraint constraints.txt
PYTEST := PYTEST_DISABLE_PLUGIN_AUTOLOAD=1 $(BIN)/pytest -q --durations 10 -p no:cacheprovider

# A sourced ROS is used as it is, with its own Python. Without one, ROS comes from wheels, inside
# .venv, on the Python that .python-version names if that is installed.
ifdef ROS_DISTRO
PYTHON ?= python3
VENV_FLAGS := --system-site-packages
else
PYTHON ?= $(shell command -v python$$(cat .python-version) || echo python3)
ROS := ,ros-wheels
ROS_TEST := ,ros-wheels-test
endif

.PHONY: demo view test lint test-core test-ros

demo: .venv/demo.ready
	$(BIN)/pose-forecast demo

view: .venv/demo.ready
	$(BIN)/pose-forecast demo --view --seconds 60

test: .venv/test.ready
	$(MAKE) --no-print-directory --jobs 3 --output-sync lint test-core test-ros

# The ROS tests mostly wait, so they run beside the others.
test-core: .venv/test.ready
	$(PYTEST) --ignore test/ros

test-ros: .venv/test.ready
	$(PYTEST) test/ros

lint: .venv/test.ready
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV_FLAGS) .venv

.venv/demo.ready: setup.py constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[plots$(ROS)]'
	touch $@

.venv/test.ready: setup.py constraints.txt | $(BIN)/pip
	$(PIP) --editable '.[camera,plots,train,dev$(ROS)$(ROS_TEST)]'
	touch $@
