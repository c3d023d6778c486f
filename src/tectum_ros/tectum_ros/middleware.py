"""Whether this machine's DDS settings can carry large images."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

CONFIG = "$(ros2 pkg prefix --share tectum_bringup)/config"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
SHARED_MEMORY_BYTES = 34_000_000
RECEIVE_BUFFER_BYTES = 10 * 2**20


def middleware_problems(rmw: str) -> Iterator[str]:
    if "fastrtps" in rmw:
        profiles = [os.environ[name] for name in PROFILE_VARIABLES if name in os.environ]
        if not any(Path(profile).is_file() for profile in profiles):
            settings = " ".join(f"{name}={CONFIG}/fastdds.xml" for name in PROFILE_VARIABLES)
            yield (
                "Fast DDS has no profile in this shell, so a driver started here sends large "
                f"images slowly or loses them; run: export {settings}"
            )
        if (free := shutil.disk_usage("/dev/shm").free) < SHARED_MEMORY_BYTES:
            yield (
                f"/dev/shm has {free // 10**6} MB free and each process needs 33; run: "
                "fastdds shm clean (in Docker, add --ipc=host)"
            )
    elif "cyclonedds" in rmw:
        if "CYCLONEDDS_URI" not in os.environ:
            yield f"Cyclone DDS has no settings; run: export CYCLONEDDS_URI={CONFIG}/cyclonedds.xml"
        limit = Path("/proc/sys/net/core/rmem_max")
        if limit.exists() and int(limit.read_text()) < RECEIVE_BUFFER_BYTES:
            yield (
                "the kernel's receive buffer is too small for large images; run: "
                f"sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER_BYTES}"
            )
