"""For colcon. pip reads the workspace's pyproject.toml, where the dependencies stand."""

from setuptools import find_packages, setup

setup(
    name="tectum",
    version="0.1.0",
    packages=find_packages(),
    package_data={"": ["py.typed", "*.html", "*.js", "profiles/*.yaml"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/tectum"]),
        ("share/tectum", ["package.xml"]),
    ],
    entry_points={"console_scripts": ["tectum = tectum.cli:main"]},
)
