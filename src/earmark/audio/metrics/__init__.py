"""Music ControlNet's metrics (Wu et al. 2023), further controls, Audiobox Aesthetics, level and length."""

from earmark.audio.metrics import adherence, aesthetics, controls, level, realism, reconstruction

__all__ = ["adherence", "aesthetics", "controls", "level", "realism", "reconstruction"]
