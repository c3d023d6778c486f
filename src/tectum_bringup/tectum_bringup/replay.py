"""Tectum's nodes with a player in place of a camera."""

from pathlib import Path

from launch import Action

from tectum_bringup import drivers, perception
from tectum_bringup.isolation import Argument, Given, is_on
from tectum_bringup.supervisor import Supervisor

ARGUMENTS = {
    "bag": Argument("A bag, or anything that 'tectum run' reads; required"),
    "rate": Argument("Times the recorded speed", "1.0"),
    "frame_rate": Argument("A folder's or video's frames a second, in place of its own"),
    "loop": Argument("Play for ever", "false"),
    "remember": Argument("Save what is learnt", "false"),
} | {
    name: argument
    for name, argument in perception.ARGUMENTS.items()
    if name not in ("recording", "use_sim_time", "read_only", *drivers.ARGUMENTS)
}


def replay(given: Given) -> list[Action]:
    if not given["bag"]:
        raise ValueError("no recording is named; add bag:=PATH")
    bag, supervisor = str(Path(given["bag"]).expanduser().absolute()), Supervisor()
    fixed = {
        "recording": bag,
        "driver": "false",
        "use_sim_time": "true",
        "read_only": str(not is_on(given, "remember")),
    }
    nodes = perception.perception({**given, **fixed}, supervisor)
    # The first start on a machine compiles the kernels, which can take a minute or more.
    arguments = [bag, "--wait=300", f"--rate={given['rate']}"]
    stated = (name for name in ("depth_scale", "frame_rate") if given[name])
    arguments += [f"--{name.replace('_', '-')}={given[name]}" for name in stated]
    arguments += ["--loop"] if is_on(given, "loop") else []
    # With RViz the last frame stays in view until the user presses Ctrl-C.
    stays = is_on(given, "rviz")
    player = supervisor.once(
        ends_all=lambda status: status != 0 or not stays,
        package="tectum_ros",
        executable="play",
        namespace=given["namespace"],
        arguments=arguments,
    )
    return [*nodes, player]
