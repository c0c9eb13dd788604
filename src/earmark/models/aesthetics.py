"""Audiobox Aesthetics (Tjandra et al. 2025): its weights, identified without torch."""

from earmark.models.device import require
from earmark.models.hub import HubWeights
from earmark.models.precision import resolve_precision

RATE = 16_000
WINDOW = 10 * RATE
AXES = ("CE", "CU", "PC", "PQ")

WEIGHTS = HubWeights(
    name="aesthetics",
    repository="facebook/audiobox-aesthetics",
    files=(("config.json",), ("model.safetensors",)),
    used_by="--only aesthetics",
    licence="CC BY 4.0",
    megabytes=415,
    revision="9b1dd8e5df9af7216e836a98974fe3b82c56ded6",
    pins={
        "config.json": "0b8eabc5ced92cefed116a3aca8f1e59d2a33dc4d376b9e86dfb9c072e1d280d",
        "model.safetensors": "a5a3c2412649cc2384ec525ffd5180ce6c4778f43bed6108e0a1303de04d014e",
    },
)


def identify(precision: str, device: str) -> str:
    """Have the weights ready, and return their label."""
    require("Audiobox Aesthetics", "torch", "safetensors")
    WEIGHTS.install()
    return f"{WEIGHTS.name}:{WEIGHTS.pins['model.safetensors'][:8]}:{resolve_precision(precision, device)}"
