"""Camera models, stereo, supports, free area and 3D boxes."""
