from setuptools import setup

setup(
    name="tectum_ros",
    version="0.1.0",
    packages=["tectum_ros"],
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/tectum_ros"]),
        ("share/tectum_ros", ["package.xml"]),
    ],
    entry_points={
        "console_scripts": [
            "doctor = tectum_ros.programs:doctor",
            "page = tectum_ros.programs:page",
            "perception = tectum_ros.programs:perception",
            "play = tectum_ros.programs:play",
            "stages = tectum_ros.programs:stages",
        ]
    },
)
