"""Neural maps and the learners built from them. Arrays only: nothing here knows of cameras."""

from tectum._util.lazy import on_first_use

# Imported on use: scikit-learn takes a second to load, and the pipeline does without it.
_MODULES = {
    "Association": "association",
    "AngleCode": "codes",
    "DeepPropreClassifier": "deep_classifier",
    "GatedSOM": "som",
    "MutualSOM": "som",
    "PropreClassifier": "flat",
    "PropreRegressor": "flat",
    "ClassCode": "codes",
    "HebbianLink": "hebbian",
    "NeuralField": "field",
    "SOM": "som",
    "ScalarCode": "codes",
    "Schedule": "kohonen",
}
__all__ = list(_MODULES)
__getattr__ = on_first_use(__name__, _MODULES)
