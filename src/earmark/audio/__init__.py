"""Audio: a `Clip` of sound, the `Controls` that it should follow, readers, features and metrics."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
