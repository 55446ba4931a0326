"""Multiple instance learning: data, estimators and experiments, with no Qt.

The names in `__init__.pyi` are imported on first use, because scikit-learn takes longer to load than the
window does to open.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
