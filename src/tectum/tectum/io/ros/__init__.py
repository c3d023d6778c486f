"""ROS messages without ROS: the same code serves bags and live nodes."""
