"""Hand postures and gestures from depth."""
