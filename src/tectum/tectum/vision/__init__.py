"""Saliency, regions, descriptors and tracking."""
