"""Tectum on a recording. It takes the arguments of perception.launch.py too."""

from pathlib import Path

from launch import Action, LaunchContext, LaunchDescription
from launch.actions import DeclareLaunchArgument, IncludeLaunchDescription, OpaqueFunction, Shutdown
from launch.launch_description_sources import PythonLaunchDescriptionSource
from launch.substitutions import LaunchConfiguration, NotSubstitution
from launch_ros.actions import Node

SWITCH = ["true", "false", "True", "False"]


def generate_launch_description() -> LaunchDescription:
    perception = PythonLaunchDescriptionSource(
        str(Path(__file__).with_name("perception.launch.py"))
    )
    passed_on = {
        "recording": LaunchConfiguration("bag"),
        "driver": "false",
        "use_sim_time": "true",
        "read_only": NotSubstitution(LaunchConfiguration("remember")),
    }
    return LaunchDescription(
        [
            DeclareLaunchArgument("bag", description="A bag, or anything that 'tectum run' reads"),
            DeclareLaunchArgument(
                "rate", default_value="1.0", description="Times the recorded speed"
            ),
            DeclareLaunchArgument(
                "loop", default_value="false", choices=SWITCH, description="Play for ever."
            ),
            DeclareLaunchArgument(
                "remember",
                default_value="false",
                choices=SWITCH,
                description="Save what is learnt.",
            ),
            IncludeLaunchDescription(perception, launch_arguments=passed_on.items()),
            OpaqueFunction(function=player),
        ]
    )


def player(context: LaunchContext) -> list[Action]:
    given = context.launch_configurations
    # The first start on a machine compiles the kernels, which can take a minute or more.
    arguments = [
        str(Path(given["bag"]).expanduser().absolute()),
        "--wait=300",
        f"--rate={given['rate']}",
    ]
    arguments += ["--loop"] if given["loop"].lower() == "true" else []
    # With RViz the last frame stays in view until the user closes it.
    ending = None if given["rviz"].lower() == "true" else Shutdown()
    return [
        Node(
            package="tectum_ros",
            executable="play",
            namespace=given["namespace"],
            arguments=arguments,
            output="screen",
            on_exit=ending,
        )
    ]
