"""Audio. madmom cannot be installed from a registry, so its cost with librosa's is stated in yardsticks."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from importlib.util import find_spec
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import scipy.linalg
import soxr

import earmark
from benchmarks.timing import Row, cpu_seconds, duration, files_in, ratio, yardstick
from earmark.audio import beats, embeddings, features, read
from earmark.audio.beats import networks
from earmark.audio.beats.features import spectral_features
from earmark.audio.clip import opening, sample_blocks
from earmark.core.cache import bypassed
from earmark.kinds import KINDS
from earmark.models import aesthetics, clap
from earmark.models.precision import resolve_precision
from earmark.stats.frechet import Gaussian

YARDSTICKS_A_CLIP = 6.7
PRECISIONS = tuple(dict.fromkeys([resolve_precision("auto", "cpu"), "float32"]))
"""This processor's default, and float32 if that is another."""


def controls(file: Path) -> None:
    clip = read(file)
    features.melody(clip)
    features.dynamics(clip)
    beats.beats_of(clip, "madmom")


def controls_rows(files: list[Path]) -> Iterator[Row]:
    ours = cpu_seconds(controls, files, 3) * 30 / np.mean([read(file).seconds for file in files])
    yield ratio("Melody, dynamics and beats, 30 s", "librosa and madmom", YARDSTICKS_A_CLIP * yardstick(), ours, 25)
    for stage, seconds in stages(files).items():
        yield Row(f"Of which {stage}", "", duration(seconds), "", "")


def stages(files: list[Path]) -> dict[str, float]:
    """The CPU time of each step for 30 s of sound. The clips keep their resamplings, as they do in a run."""
    clips, network, rates = list(map(read, files)), networks.load("madmom"), (features.RATE, networks.Madmom.rate)
    times = {"decoding": cpu_seconds(read, files)}
    times["resampling"] = cpu_seconds(lambda clip: [sample_blocks(replace(clip), rate) for rate in rates], clips)
    for clip, rate in product(clips, rates):
        sample_blocks(clip, rate)
    times["melody"] = cpu_seconds(features.melody.__wrapped__, clips)
    times["the tracker's spectra"], spectra = timed(
        lambda c: spectral_features(c, network.rate, network.branches), clips
    )
    times["its networks"], probabilities = timed(network.run, spectra)
    times["its decoder"] = cpu_seconds(lambda found: beats.decode(found, network.frame_rate, "madmom"), probabilities)
    return {stage: seconds * 30 / np.mean([clip.seconds for clip in clips]) for stage, seconds in times.items()}


def clap_rows(files: list[Path]) -> Iterator[Row]:
    import torch
    from transformers import ClapFeatureExtractor, ClapModel

    folder = clap.locate(clap.DEFAULT).folder
    extractor, model = ClapFeatureExtractor.from_pretrained(folder), ClapModel.from_pretrained(folder).eval()
    windows = [soxr.resample(opening(clip, 10), clip.rate, 48_000)[:480_000] for clip in map(read, files)]
    windows = [window * (10 ** (-1 / 20) / float(np.abs(window).max())) for window in windows]  # The default level.

    @torch.inference_mode()
    def theirs(window: np.ndarray) -> np.ndarray:
        mel = extractor(window, sampling_rate=48_000, return_tensors="pt")["input_features"]
        pooled = model.audio_model(input_features=mel, is_longer=torch.tensor([[False]])).pooler_output
        return torch.nn.functional.normalize(model.audio_projection(pooled))[0].numpy()

    def ours(window: np.ndarray, precision: str) -> np.ndarray:
        with bypassed():
            return embeddings.CLAP.of(read((window, 48_000)), clap_precision=precision, device="cpu")[0]

    peer, expected = timed(theirs, windows)
    for precision in PRECISIONS:
        seconds, found = timed(partial(ours, precision=precision), windows)
        cosine = np.vecdot(found, expected, dtype=float).min()
        row = ratio(f"CLAP, a 10 s window, {precision}", "transformers", peer, seconds, 3)
        yield row._replace(result=f"{row.result} at cosine {cosine:.5f}", target=f"{row.target} at 0.9999")


def aesthetics_rows(files: list[Path]) -> Iterator[Row]:
    import torch
    from audiobox_aesthetics.infer import initialize_predictor

    predictor = initialize_predictor()
    windows = [(opening(clip, 10), clip.rate) for clip in map(read, files)]

    def theirs(window: tuple[np.ndarray, int]) -> list[float]:
        (ratings,) = predictor.forward([{"path": torch.tensor(window[0])[None], "sample_rate": window[1]}])
        return [ratings[axis] for axis in aesthetics.AXES]

    def ours(window: tuple[np.ndarray, int], precision: str) -> np.ndarray:
        with bypassed():
            return embeddings.AESTHETICS.of(read(window), aesthetics_precision=precision, level="raw", device="cpu")[0]

    peer, expected = timed(theirs, windows)
    for precision in PRECISIONS:
        seconds, found = timed(partial(ours, precision=precision), windows)
        row = ratio(f"Audiobox Aesthetics, a 10 s window, {precision}", "`audiobox_aesthetics`", peer, seconds, 2)
        error = np.abs(np.subtract(found, expected)).max()
        yield row._replace(result=f"{row.result} within {error:.4f}", target=f"{row.target} within 0.02")


def timed(work: Callable[[Any], Any], inputs: list[Any]) -> tuple[float, list[Any]]:
    """The CPU time for an input, and the results."""
    results = []
    seconds = cpu_seconds(lambda value: results.append(work(value)), inputs)
    return seconds, results[-len(inputs) :]


def frechet_row() -> Row:
    random = np.random.default_rng(0)
    pair = [np.cov((random.normal(size=(2000, 512)) * random.random(512)).T) for _ in range(2)]
    theirs = cpu_seconds(lambda pair: np.trace(scipy.linalg.sqrtm(pair[0] @ pair[1])), [pair], 7)
    ours = cpu_seconds(lambda pair: earmark.frechet_distance(*(Gaussian(np.zeros(512), s) for s in pair)), [pair], 7)
    return ratio("Fréchet distance, 512 dimensions", "`scipy.linalg.sqrtm`", theirs, ours, 8)


def rows(folder: Path, count: int) -> Iterator[Row]:
    files = files_in(folder, KINDS["audio"].suffixes, count)
    yield from controls_rows(files)
    yield from clap_rows(files)
    if find_spec("audiobox_aesthetics"):  # No extra has it, since it needs a torchaudio built for the torch in use.
        yield from aesthetics_rows(files_in(folder, KINDS["audio"].suffixes, min(count, 5)))
    yield frechet_row()
