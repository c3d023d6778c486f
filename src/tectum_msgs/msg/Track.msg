# One physical thing. Its place, motion, category and taught name each stand apart.
# Written by `make generate`; change the code, not this file.

int64 id  # Never used for another thing; -1 for a sighting that is not yet tracked.
float64[4] box
sensor_msgs/Image mask
Box3D[<=1] box3d
float64 saliency
Category[<=1] category
Match[<=1] name
geometry_msgs/Vector3 velocity  # Over the ground where the camera's pose is known, or else relative to the camera.
bool bridged  # True for a box that was predicted and not seen.
