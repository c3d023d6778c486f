"""Detectors: confidence maps over a whole frame, and the selection of boxes from them."""
