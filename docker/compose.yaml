# BAG=/path/to/bag docker compose -f docker/compose.yaml up
services:
  replay:
    build:
      context: ..
      dockerfile: docker/Dockerfile
    command: [ros2, launch, tectum_bringup, replay.launch.py, "bag:=/bag", "loop:=true", "page:=true"]
    # Images pass through /dev/shm, of which a container gets only 64 MB.
    ipc: host
    network_mode: host
    environment:
      ROS_DOMAIN_ID: ${ROS_DOMAIN_ID:-0}
      ROS_AUTOMATIC_DISCOVERY_RANGE: ${ROS_AUTOMATIC_DISCOVERY_RANGE:-LOCALHOST}
    stop_signal: SIGINT
    volumes:
      - ${BAG:-../bags/table}:/bag:ro
      - memory:/data
volumes:
  memory:
