"""Saliency, and the regions that grow where it points."""
