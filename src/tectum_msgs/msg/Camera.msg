# A rectified pinhole camera. Pixel centres lie at whole coordinates.
# Written by `make generate`; change the code, not this file.

int64 width
int64 height
float64 fx
float64 fy
float64 cx
float64 cy
float64 baseline  # Metres to the right camera of a stereo pair.
