"""Neural maps and the learners built from them. Arrays only: nothing here knows of cameras."""

from importlib import import_module
from typing import Any

# Imported on use: scikit-learn takes a second to load, and the pipeline does without it.
_MODULES = {
    "Association": "association",
    "AngleCode": "codes",
    "DeepPropreClassifier": "supervised",
    "GatedSOM": "som",
    "MutualSOM": "som",
    "PropreClassifier": "supervised",
    "PropreRegressor": "supervised",
    "ClassCode": "codes",
    "HebbianLink": "hebbian",
    "NeuralField": "field",
    "SOM": "som",
    "ScalarCode": "codes",
    "Schedule": "kohonen",
}
__all__ = list(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'tectum.learn' has no attribute '{name}'")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
