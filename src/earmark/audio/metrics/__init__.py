"""The audio metrics of Music ControlNet (Wu et al. 2023). Each is a plain function of a `Clip`."""

from earmark.audio.metrics import adherence, realism

__all__ = ["adherence", "realism"]
