"""A clip's windows through each network, or any encoder. Torch is imported only for those that the cache lacks."""

import os
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

import numpy as np

from earmark.audio import levels, options
from earmark.audio.clip import Clip, digest, frame_blocks, length_at, sample_blocks
from earmark.audio.mel import CLAP_RATE, PATCH_FRAMES, VGGISH_FRAME, VGGISH_HOP, VGGISH_RATE, clap_mel, vggish_patches
from earmark.audio.sinc import sinc_blocks
from earmark.core.arrays import Array
from earmark.core.cache import cached
from earmark.core.embedding import Embedding
from earmark.core.errors import Unavailable, Undefined, UsageError
from earmark.core.item import read_only
from earmark.core.metric import BUILT_IN
from earmark.core.option import Option, Settings, absolute_if_file
from earmark.models import aesthetics, clap, encoder, vggish
from earmark.models.device import GPU_BATCH, on_gpu, require, resolve
from earmark.models.precision import resolve_precision

_ENCODER_SECONDS = 5
_PEAK = 10 ** (-1 / 20)
_SINE_MEAN, _SINE_DEVIATION = 0.000657, 0.343


def _batch(*, device: str, on_a_gpu: int = GPU_BATCH) -> int:
    """A CPU gains nothing from mixing clips in a batch, and its last digits would depend on the mix."""
    return on_a_gpu if on_gpu(device) else 1


def _windows(clip: Clip, rate: int, seconds: int) -> Iterator[Array]:
    """The fewest windows that cover the clip, spaced evenly and overlapping as needed. A shorter clip is given whole.

    Up to half a second past a whole number of windows is left out, rather than given a window.
    """
    blocks, length, size = sample_blocks(clip, rate), length_at(clip, rate), seconds * rate
    if length < size:
        yield np.concatenate(list(blocks))
        return
    count = -(-(length - rate // 2) // size)
    hop = min((length - size) // (count - 1), size) if count > 1 else size
    for windows in frame_blocks(blocks, size, hop, count):
        yield from windows


def _gain(clip: Clip, rate: int, level: str) -> float:
    """One gain serves the whole clip. An inaudible one stays as it is, or its dither would become loud noise."""
    is_scaled = options.LEVEL.checked(level) == "peak" and not levels.is_inaudible(clip)
    return _PEAK / (levels.peak(clip, rate) or _PEAK) if is_scaled else 1


def _levelled_windows(clip: Clip, rate: int, seconds: int, level: str) -> Iterator[Array]:
    gain = _gain(clip, rate, level)
    return (window * gain for window in _windows(clip, rate, seconds))


def _clap_inputs(clip: Clip, *, clap_model: str, level: str) -> Iterator[Array]:
    """A clip under 10 s is repeated, then padded with zeros."""
    mel, size = clap.locate(clap_model).mel, 10 * CLAP_RATE
    for window in _levelled_windows(clip, CLAP_RATE, 10, level):
        yield clap_mel(np.pad(np.tile(window, size // len(window)), (0, size % len(window))), *mel)


def _embed_clap(spectrograms: list[Array], *, clap_model: str, clap_precision: str, device: str) -> Array:
    from earmark.models.clap_towers import audio_tower

    tower = audio_tower(clap.locate(clap_model), resolve_precision(clap_precision, device), resolve(device))
    return tower(np.stack(spectrograms))


def _identify_clap(*, clap_model: str, clap_precision: str, device: str) -> str:
    return f"{clap.locate(clap_model).label}:{resolve_precision(clap_precision, device)}"


def clap_text(text: str, *, clap_model: str = clap.DEFAULT, device: str = "auto") -> Array:
    """A unit vector of 512 values. Only the first 512 tokens count."""
    return _text_embedding(text, clap.locate(clap_model), device)


@lru_cache(maxsize=1024)
def _text_embedding(text: str, checkpoint: clap.Checkpoint, device: str) -> Array:
    def compute() -> Array:
        from earmark.models.clap_towers import text_tower

        return text_tower(checkpoint, resolve(device))(text)

    return read_only(cached(("clap text", checkpoint.digest, text), compute))


def _vggish_inputs(clip: Clip, *, fad_protocol: str, device: str) -> Iterator[Array]:
    """Stacks of patches: 1 s every 0.5 s (google), or 0.96 s end to end (fadtk)."""
    length = length_at(clip, VGGISH_RATE)
    if fad_protocol == "google":
        if length < VGGISH_RATE:
            raise Undefined("shorter than VGGish's window of 1 s")
        peak = max(0.1, levels.extremes(clip, VGGISH_RATE)[1])
        blocks = (block / peak for block in sample_blocks(clip, VGGISH_RATE))
        step, count = VGGISH_RATE // 2 // VGGISH_HOP, 2 * length // VGGISH_RATE - 1
    else:
        blocks = (np.rint(b * 32768).clip(-32768, 32767) / 32768 for b in sample_blocks(clip, VGGISH_RATE))
        frames = (max(length, VGGISH_RATE) - VGGISH_FRAME) // VGGISH_HOP + 1
        step, count = PATCH_FRAMES, frames // PATCH_FRAMES
    for patches in vggish_patches(blocks, step, count):
        yield from patches[:, None] if on_gpu(device) else [patches]


def _embed_vggish(stacks: list[Array], *, fad_protocol: str, vggish_weights: str | None, device: str) -> list[Array]:
    from earmark.models.vggish_network import network

    rows = network(vggish_weights, vggish.identify(vggish_weights), resolve(device))(np.concatenate(stacks))
    rows = rows if fad_protocol == "google" else rows.astype(np.float16).astype(np.float32)
    return np.split(rows, np.cumsum([len(stack) for stack in stacks[:-1]], dtype=int))


def check_vggish() -> str:
    """Google's own test of the stored weights: the embeddings of 3 s of a 1 kHz sine, to within 10%."""
    try:
        require("the sine check", "torch")
    except Unavailable as reason:
        return str(reason)
    sine = np.sin(2 * np.pi * 1000 * np.arange(3 * VGGISH_RATE) / VGGISH_RATE)
    patches = list(vggish_patches([sine], PATCH_FRAMES, 3))
    rows = np.concatenate(_embed_vggish(patches, fad_protocol="google", vggish_weights=None, device="cpu"))
    found = f"mean {rows.mean():.6f} and deviation {rows.std():.3f}"
    if not np.allclose([rows.mean(), rows.std()], [_SINE_MEAN, _SINE_DEVIATION], rtol=0.1, atol=0):
        raise Unavailable(f"the sine check gave {found}, and should give {_SINE_MEAN} and {_SINE_DEVIATION}")
    return f"the sine check passes, with {found}"


def fadtk_moments(stored: Mapping[str, Array], name: str, fad_protocol: str) -> tuple[Array, Array]:
    """fadtk keeps a mean and a covariance for each model. Of those embeddings, earmark makes only VGGish."""
    if name != VGGISH.stored_as or "vggish.cov" not in stored:
        raise Undefined("has no statistics of this embedding")
    if fad_protocol != "fadtk":
        raise Undefined("was made by fadtk; add --fad-protocol fadtk to embed clips as it does")
    mean, covariance = stored["vggish.mu"].astype(float), stored["vggish.cov"].astype(float)
    if covariance.shape != 2 * mean.shape or not np.isfinite(covariance + mean).all():
        raise UsageError("its mean and covariance do not fit each other, or are not finite")
    return mean, covariance


def _aesthetics_inputs(clip: Clip, *, level: str) -> Iterator[Array]:
    """Windows of 10 s, end to end. The last is as short as what is left."""
    rate, size = aesthetics.RATE, aesthetics.WINDOW
    gain, left = _gain(clip, rate, level), length_at(clip, rate)
    for windows in frame_blocks(sinc_blocks(clip, rate), size, size, -(-left // size)):
        for window in windows:
            yield window[:left] * gain
            left -= size


def _embed_aesthetics(windows: list[Array], *, aesthetics_precision: str, device: str) -> Array:
    from earmark.models.aesthetics_network import predictor

    return predictor(resolve_precision(aesthetics_precision, device), resolve(device))(windows)


def _encoder_inputs(clip: Clip, *, model: str, level: str, trust_remote_code: bool) -> Iterator[Array]:
    if clip.seconds < 0.1:
        raise Undefined("shorter than 0.1 s")
    return _levelled_windows(clip, encoder.locate(model, trust_remote_code).rate, _ENCODER_SECONDS, level)


def _embed_encoder(
    windows: list[Array], *, model: str, layer: int | None, trust_remote_code: bool, device: str
) -> list[Array]:
    from earmark.models.encoder_network import network

    return network(encoder.locate(model, trust_remote_code), resolve(device))(windows, layer)


def with_encoder(settings: Settings) -> Settings:
    """An `embedding` that is a hub's name or a folder stands for the encoder there."""
    name = settings.embedding
    is_model = isinstance(name, os.PathLike) or (isinstance(name, str) and encoder.may_be_model(name))
    if is_model and name not in (CLAP.name, VGGISH.name, AESTHETICS.name):
        return settings.changed(embedding=ENCODER.name, model=absolute_if_file(name))
    if name == ENCODER.name or settings.layer is not None or settings.trust_remote_code:
        raise UsageError("layer and trust_remote_code are for an encoder: give its name or folder as the embedding")
    return settings


_declare = partial(Embedding, kind="audio", version=BUILT_IN, on_gpu=on_gpu, digest=digest)

CLAP = _declare(
    "clap",
    prepare=_clap_inputs,
    embed_batch=_embed_clap,
    options=(options.CLAP_MODEL, options.CLAP_PRECISION, options.LEVEL, options.DEVICE),
    batch=_batch,
    load=_identify_clap,
    description="the CLAP embeddings of all 10 s windows of all clips",
    window=10,
    stored_as="clap_windows",
)
VGGISH = _declare(
    "vggish",
    prepare=_vggish_inputs,
    embed_batch=_embed_vggish,
    options=(options.FAD_PROTOCOL, options.VGGISH_WEIGHTS, options.DEVICE),
    batch=partial(_batch, on_a_gpu=vggish.PATCHES_A_GPU_BATCH),
    load=lambda vggish_weights, fad_protocol: f"{vggish.identify(vggish_weights)}:{fad_protocol}:float32",
    description="the VGGish embeddings of all windows of all clips",
    window=1,
    stored_as="vggish_windows",
)
AESTHETICS = _declare(
    "aesthetics",
    prepare=_aesthetics_inputs,
    embed_batch=_embed_aesthetics,
    options=(options.LEVEL, options.AESTHETICS_PRECISION, options.DEVICE),
    batch=_batch,
    load=lambda aesthetics_precision, device: aesthetics.identify(aesthetics_precision, device),
    description="Audiobox Aesthetics' four ratings of all 10 s windows of all clips",
)
ENCODER = _declare(
    "encoder",
    prepare=_encoder_inputs,
    embed_batch=_embed_encoder,
    options=(Option("model", signed=False), options.LEVEL, options.LAYER, options.TRUST_REMOTE_CODE, options.DEVICE),
    batch=_batch,
    load=lambda model, layer, trust_remote_code: encoder.locate(model, trust_remote_code).with_layer(layer),
    window=_ENCODER_SECONDS,
    description="an encoder's hidden states at one layer, averaged over each 5 s window of all clips",
)
