"""CLAP checkpoints in Hugging Face's layout: locating and identifying them, all without torch."""

import hashlib
import json
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from earmark.core.errors import InputError, UsageError, explain
from earmark.core.files import models_folder
from earmark.models import hub
from earmark.models.device import require
from earmark.models.hub import HubWeights
from earmark.models.weights import stamp

DEFAULT = "laion/clap-htsat-fused"
REVISION = "365dea6ef167def6676140ed93bbc43f84dabb28"
_PINNED = {
    "config.json": "b1d63489dc5061da229c23d2b11e9ca731639574449f82319fabb01da7fcf480",
    "preprocessor_config.json": "072bdd9ba771b6d213c56f15c0f765e33192b92e481581b52271cf16c9013684",
    "tokenizer.json": "77ef92283d67f0d97e1454909a964afcbfa2019f0fb9f18f8e88d5c25c3ba729",
    "model.safetensors": "3f648de6d030e17494be455d323b8d191233fbae0c7ce0ba745fd21a926a63a6",
}
# A checkpoint has one file of each group.
_FILES = (
    ("config.json",),
    ("preprocessor_config.json", "processor_config.json"),
    ("tokenizer.json",),
    ("model.safetensors", "pytorch_model.bin"),
)
# What the front end and the towers take for granted, as all of LAION's checkpoints have it.
_FRONT_END = {
    "sampling_rate": 48_000,
    "fft_window_size": 1024,
    "hop_length": 480,
    "feature_size": 64,
    "max_length_s": 10,
}
_NETWORK = {"spec_size": 256, "patch_size": 4, "window_size": 8, "hidden_act": "gelu", "projection_hidden_act": "relu"}


@dataclass(frozen=True)
class Checkpoint:
    """
    digest: a hash of its files.
    stamps: those of its files. Networks map the weights' file, so they must be built again if it is rewritten.
    mel: the lowest and highest frequency of its filters, and whether they are Slaney's rather than HTK's.
    """

    digest: str
    stamps: tuple[tuple[int, ...], ...]
    label: str = field(compare=False)
    files: tuple[Path, ...] = field(compare=False)
    mel: tuple[float, float, bool] = field(compare=False)
    text_config: dict[str, Any] = field(compare=False)

    @property
    def weights(self) -> Path:
        return self.files[-1]

    @property
    def folder(self) -> Path:
        return self.weights.parent


def _open(folder: Path, name: str) -> Checkpoint:
    files = []
    for names in _FILES:
        if not (present := [folder / file for file in names if (folder / file).is_file()]):
            raise InputError(f"it has no {' or '.join(names)}")
        files.append(present[0])
    try:
        config, processor = (json.loads(file.read_bytes()) for file in files[:2])
        front_end = processor.get("feature_extractor", processor)
        if config.get("model_type") != "clap":
            raise InputError("it is not a CLAP model")
        for found, expected in ((front_end, _FRONT_END), (config["audio_config"], _NETWORK)):
            for key, value in expected.items():
                if found.get(key, value) != value:
                    raise InputError(f"its {key} is {found[key]}, and only {value} is supported")
        mel = (front_end["frequency_min"], front_end["frequency_max"], front_end["truncation"] != "fusion")
        digest = hashlib.sha256("".join(map(hub.digest, files)).encode()).hexdigest()
        label, stamps = f"{name}:{digest[:8]}", tuple(map(stamp, files))
        return Checkpoint(digest, stamps, label, tuple(files), mel, config["text_config"])
    except (OSError, ValueError, KeyError, AttributeError) as error:
        raise InputError(explain(error)) from error


WEIGHTS = HubWeights(
    name="clap",
    repository=DEFAULT,
    files=_FILES,
    used_by="clap_score, fad_clap",
    licence="Apache-2.0",
    megabytes=614,
    revision=REVISION,
    pins=_PINNED,
)
_located: dict[tuple[str, Path], Checkpoint] = {}


def locate(model: str) -> Checkpoint:
    """The checkpoint that a folder or a repository's name stands for, fetched if need be.

    Every window asks for it, so it is sought again only when one of its files has changed.
    """
    require("CLAP", "torch", "safetensors", "tokenizers")
    known = _located.get(key := (model, models_folder()))
    if known is None or known.stamps != tuple(map(stamp, known.files)):
        known = _located[key] = _seek(model)
    return known


def _seek(model: str) -> Checkpoint:
    folder, name = Path(model).expanduser(), "clap"
    if not folder.is_dir():
        if not re.fullmatch(r"\w[\w.-]*/\w[\w.-]*", model):
            raise UsageError(f"clap_model {model!r} is neither a folder nor a name such as {DEFAULT}")
        stored = WEIGHTS if model == DEFAULT else HubWeights(name="clap", repository=model, files=_FILES)
        stored.install()
        folder, name = stored.path, model
    try:
        return _open(folder, name)
    except InputError as error:
        raise UsageError(f"cannot use the CLAP checkpoint {model}: {error}") from error
