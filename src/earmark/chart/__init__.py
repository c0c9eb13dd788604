"""Rhythm-game charts: a `Chart` of hits, the `TimingMap` that it is judged by, readers and metrics."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
