"""The weights of madmom's chord recogniser (Korzeniowski and Widmer 2016): seven convolutions, and a CRF."""

import io
import tarfile
from dataclasses import replace

import numpy as np

from earmark.core.arrays import Array
from earmark.models import madmom

CONVOLUTIONS = 7
# madmom's classes are the major chords from A, the minor ones, and no chord. These put them in `triad_of`'s order.
_CLASSES = [*((root + 3) % 12 + 12 * is_minor for root in range(12) for is_minor in (0, 1)), 24]


def _from_archive(data: bytes) -> dict[str, Array]:
    """Kernels are (frame, band, input, output), flipped so that they correlate, with batch normalisation folded in."""
    with tarfile.open(fileobj=io.BytesIO(data)) as archive:
        network, field = (madmom.unpickled(archive, f"chords/2016/chords_cnn{part}") for part in ("feat", "crf"))
    arrays = {"weights": field.W, "bias": field.c, "first": field.pi, "last": field.tau, "moves": field.A[_CLASSES]}
    arrays = {name: array[..., _CLASSES] for name, array in arrays.items()}
    layers = [layer for layer in network.layers if hasattr(layer, "activation_fn")]
    for depth, (convolution, norm) in enumerate(zip(layers[::2], layers[1::2], strict=True)):
        scale = norm.gamma * norm.inv_std
        arrays[f"{depth}.kernels"] = convolution.weights.transpose(2, 3, 0, 1)[::-1, ::-1] * scale
        arrays[f"{depth}.bias"] = norm.beta + (convolution.bias - norm.mean) * scale
    return {name: np.ascontiguousarray(array, np.float32) for name, array in arrays.items()}


WEIGHTS = replace(
    madmom.WEIGHTS,
    name="madmom-chords",
    used_by="chord_accuracy, key_accuracy and key_score of audio",
    licence="CC BY-NC-SA 4.0: non-commercial use only",
    convert=_from_archive,
)
