from setuptools import find_packages, setup

setup(
    name="tectum_ros",
    version="0.1.0",
    packages=find_packages(),
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/tectum_ros"]),
        ("share/tectum_ros", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "doctor = tectum_ros.tools.programs:doctor",
            "page = tectum_ros.tools.programs:page",
            "perception = tectum_ros.tools.programs:perception",
            "play = tectum_ros.tools.programs:play",
            "stages = tectum_ros.tools.programs:stages",
        ]
    },
)
