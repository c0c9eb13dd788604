"""Evaluate generated music: MIDI, audio and rhythm-game charts.

Names load on first use, so that `import earmark` costs nothing. `__init__.pyi` lists them.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
