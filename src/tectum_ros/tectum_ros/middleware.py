"""This machine's DDS settings: whether they carry large images, and keep to it when asked."""

import shutil
from collections.abc import Iterator, Mapping
from pathlib import Path

CONFIG = "$(ros2 pkg prefix --share tectum_bringup)/config"
PROFILE_VARIABLES = ("FASTDDS_DEFAULT_PROFILES_FILE", "FASTRTPS_DEFAULT_PROFILES_FILE")
PROFILE, LOCALHOST_PROFILE = "fastdds.xml", "fastdds_localhost.xml"
SHARED_MEMORY_BYTES = 34_000_000
RECEIVE_BUFFER_BYTES = 10 * 2**20


def profile_settings(environment: Mapping[str, str], default: Path | None = None) -> dict[str, str]:
    """The variables to set, so that Fast DDS has a profile and Tectum's obeys ROS_LOCALHOST_ONLY.

    `default` serves where no profile is set. A user's own profile is left alone.
    """
    profiles = {name: Path(environment[name]) for name in PROFILE_VARIABLES if name in environment}
    settings = {}
    if default and not profiles:
        # Fast DDS 3, from Kilted on, renamed the variable and warns of the old name.
        old_name = environment.get("ROS_DISTRO") in ("humble", "iron", "jazzy")
        profiles = {PROFILE_VARIABLES[old_name]: default}
        settings = {PROFILE_VARIABLES[old_name]: str(default)}
    if _is_localhost_only(environment):
        for name, file in profiles.items():
            if file.name == PROFILE and (local := file.with_name(LOCALHOST_PROFILE)).is_file():
                settings[name] = str(local)
    return settings


def _is_localhost_only(environment: Mapping[str, str]) -> bool:
    return environment.get("ROS_LOCALHOST_ONLY") == "1"


def middleware_problems(rmw: str, environment: Mapping[str, str]) -> Iterator[str]:
    if "fastrtps" in rmw:
        fitting = LOCALHOST_PROFILE if _is_localhost_only(environment) else PROFILE
        remedy = "export " + " ".join(f"{name}={CONFIG}/{fitting}" for name in PROFILE_VARIABLES)
        if not any(Path(environment.get(name, "")).is_file() for name in PROFILE_VARIABLES):
            yield (
                "Fast DDS has no profile in this shell, so a driver started here sends large "
                f"images slowly or loses them; run: {remedy}"
            )
        elif profile_settings(environment):
            yield (
                f"{PROFILE} opens a driver started here to the network, in spite of "
                f"ROS_LOCALHOST_ONLY; run: {remedy}"
            )
        if (free := shutil.disk_usage("/dev/shm").free) < SHARED_MEMORY_BYTES:
            yield (
                f"/dev/shm has {free // 10**6} MB free and each process needs 33; run: "
                "fastdds shm clean (in Docker, add --ipc=host)"
            )
    elif "cyclonedds" in rmw:
        if "CYCLONEDDS_URI" not in environment:
            yield f"Cyclone DDS has no settings; run: export CYCLONEDDS_URI={CONFIG}/cyclonedds.xml"
        limit = Path("/proc/sys/net/core/rmem_max")
        if limit.exists() and int(limit.read_text()) < RECEIVE_BUFFER_BYTES:
            yield (
                "the kernel's receive buffer is too small for large images; run: "
                f"sudo sysctl -w net.core.rmem_max={RECEIVE_BUFFER_BYTES}"
            )
