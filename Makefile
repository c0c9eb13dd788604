# Each target sets up what it needs in a virtual environment.
PYTHON ?= python3
VENV ?= .venv
BIN := $(VENV)/bin
YIN := --unpaired --by-system stylistic_success --by-item aesthetic_pleasure \
	--credit "Yin, Reuben, Stepney and Collins 2023" --evidence src/earmark/midi/listeners.json

.PHONY: demo test lint docs evidence

demo: $(VENV)/.base
	$(BIN)/earmark demo

test: $(VENV)/.test
	$(BIN)/pytest -n 2

lint: $(VENV)/.lint
	$(BIN)/ruff check .
	$(BIN)/ruff format --check .
	$(BIN)/mypy
	$(BIN)/lint-imports

docs: $(VENV)/.base
	$(BIN)/earmark metrics --markdown > docs/metrics.md

# Audits real corpora and scores a listening test again, for the evidence that each metric carries. See docs/development.md.
evidence: $(VENV)/.models
	$(BIN)/earmark audit $(CHARTS) --name OpenTaiko --evidence src/earmark/chart/evidence.json
	$(BIN)/earmark audit $(STEPS) --name Thumbsy --only lanes --evidence src/earmark/chart/evidence_lanes.json
	$(BIN)/earmark audit $(MIDI) --name POP909-CL --only controls,aligned --songs 40 --replicates 1 \
		--evidence src/earmark/midi/evidence_asked.json
	$(BIN)/earmark audit $(MIDI) --name POP909-CL --replicates 1 --evidence src/earmark/midi/evidence.json
	$(BIN)/earmark audit $(BANDS) --name Freedoom --replicates 1 \
		--only instruments_distance,instrument_f1,bar_instrument_f1,drum_in_pattern_rate,melody_fit \
		--evidence src/earmark/midi/evidence_bands.json
	$(BIN)/earmark audit $(AUDIO) --name "mixed audio clips" --kind audio --songs 40 --replicates 2 \
		--clap-precision float32 --caption "An audio of instrumental music" --evidence src/earmark/audio/evidence.json
	$(BIN)/earmark audit $(AUDIO) --name "mixed audio clips" --kind audio --only controls,reconstruction --songs 24 \
		--replicates 1 --evidence src/earmark/audio/evidence_asked.json
	rm -rf $(VENV)/excerpts && $(BIN)/python -m benchmarks.excerpts $(AUDIO) $(VENV)/excerpts
	$(BIN)/earmark audit $(VENV)/excerpts --name "the first 10 s of mixed audio clips" --kind audio --only aesthetics \
		--songs 10 --replicates 1 --evidence src/earmark/audio/evidence_aesthetics.json
	$(BIN)/earmark agreement $(LISTENING)/quartets --ratings $(LISTENING)/quartets_ratings.csv \
		--ref $(LISTENING)/quartets_reference --name "string quartets" $(YIN)
	$(BIN)/earmark agreement $(LISTENING)/piano --ratings $(LISTENING)/piano_ratings.csv \
		--ref $(ASAP) --name "piano performances" $(YIN)
	$(MAKE) docs

$(BIN)/pip:
	$(PYTHON) -m venv $(VENV)

$(VENV)/.base: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable .
	touch $@

$(VENV)/.%: pyproject.toml | $(BIN)/pip
	$(BIN)/pip install --quiet --editable ".[$*]"
	touch $@
