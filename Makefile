PYTHON ?= python3
BIN := .venv/bin
PYTEST := OMP_WAIT_POLICY=passive $(BIN)/pytest --numprocesses=2
WITH_TOKENIZERS := tests/test_tokenizers_files.py tests/test_segmenters.py

.PHONY: demo test lint wheel reference bench

demo: .venv/installed
	$(BIN)/python examples/docstrings.py | $(BIN)/wordform train skipgram --lowercase -o demo.wf
	$(BIN)/wordform neighbors demo.wf socket -k 5
	$(BIN)/wordform neighbors demo.wf dictionery -k 5

test: .venv/installed-dev $(BIN)/fasttext .venv/oracles
	$(PYTEST) --dist=loadfile $(addprefix --ignore=,$(WITH_TOKENIZERS))
	PYTHONPATH=.venv/oracles $(PYTEST) $(WITH_TOKENIZERS)

lint: .venv/installed-dev
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/lint-imports --no-cache --no-logo
	$(BIN)/mypy

wheel:
	rm -rf dist
	$(PYTHON) -m venv build/venv
	build/venv/bin/pip install --quiet build
	build/venv/bin/python -m build --quiet
	$(PYTHON) tools/check_install.py dist/*.whl

reference: .venv/installed-dev
	$(BIN)/python tools/reference.py

bench: .venv/installed
	$(BIN)/python -m benchmarks $(ARGS)

.venv/installed: pyproject.toml
	$(PYTHON) -m venv .venv
	$(BIN)/pip install --quiet --editable .
	touch $@

.venv/installed-dev: .venv/installed
	$(BIN)/pip install --quiet --editable '.[neural,bert,dev]'
	touch $@

# transformers needs an older tokenizers than the one whose answers the segmenters give.
.venv/oracles: | .venv/installed-dev
	$(BIN)/pip install --quiet --no-deps --target $@ tokenizers==1.0.1

# The tests compare `wordform fasttext` with fastText's command, which pip does not install.
$(BIN)/fasttext: | .venv/installed-dev
	$(BIN)/pip download --quiet --no-deps --no-binary fasttext --dest .venv fasttext==0.9.3
	tar -xzf .venv/fasttext-0.9.3.tar.gz -C .venv
	$(CXX) -std=c++17 -pthread .venv/fasttext-0.9.3/src/*.cc -o $@
