# A thing in view, as it is reported. Unmeasured numbers are NaN.
# Written by `make generate`; change the code, not this file.

float64[4] box  # Left, top, right and bottom, in pixels from the image's top left corner.
string label  # The taught name; or else the category; or else unknown.
float64 score  # From 0 to 1.
int64 id  # Stays the same while the object is tracked; -1 if it is not.
geometry_msgs/Point position  # Centre of the 3D box.
geometry_msgs/Vector3 size  # Along the object's own axes: x is its long side and z is up.
geometry_msgs/Quaternion orientation
geometry_msgs/Vector3 velocity  # Over the ground where the camera's pose is known, or else relative to the camera.
float64[9] covariance  # Of the position, 3 x 3 by rows.
bool bridged  # True for a box that was predicted and not seen.
float64 raw_score  # What the detector made of it without any context.
float64 threshold  # The score from which its detector would report it.
string facing  # The side that it shows the camera, front or back, or the way it faces: left or right.
float64 distance  # Median depth (optical z) of the visible surface.
string distance_source  # stereo, depth or lidar; support, if it has no readings and stands on one; or learned.
float64 learned_distance  # Predicted from the neural maps, before this frame's measurement is learnt.
float64 learned_spread  # Standard deviation of learned_distance, in metres.
sensor_msgs/Image mask  # Non-zero on the object; stretch it over the box.
Tensor[<=1] points  # Up to 1,000 points (n, 3) of its visible surface.
string category  # A detector's class, such as cup.
