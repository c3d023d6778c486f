"""Message definitions written from records, and the ROS package that builds them."""

import ast
import inspect
import textwrap
from collections.abc import Iterable
from itertools import pairwise

from tectum.errors import TectumError
from tectum.io.ros import wire

DEPENDENCIES = ("geometry_msgs", "sensor_msgs", "std_msgs", "tectum_msgs")


def definition(record: type, notice: str) -> str:
    """A `.msg` file, with the record's docstrings as its comments."""
    (source,) = ast.parse(textwrap.dedent(inspect.getsource(record))).body
    assert isinstance(source, ast.ClassDef)
    comments = {
        ast.unparse(field.target): " ".join(ast.literal_eval(after.value).split())
        for field, after in pairwise(source.body)
        if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr)
    }
    lines = [f"# {line}".rstrip() for line in (*str(inspect.getdoc(record)).splitlines(), notice)]
    lines.append("")
    for name, codec in wire.field_codecs(record).items():
        comment = f"  # {comments[name]}" if name in comments else ""
        lines.append(f"{codec.ros_type.removeprefix(_package(record) + '/')} {name}{comment}")
    return "\n".join(lines) + "\n"


def interface_packages(records: Iterable[type]) -> dict[str, str]:
    """The files, by path, of the ROS package for those records that are not Tectum's."""
    parts = {part for record in records for part in wire.with_parts(record)}
    foreign = sorted((x for x in parts if _package(x) not in DEPENDENCIES), key=wire.message_type)
    if not foreign:
        raise TectumError("these stages give only Tectum's own records, which need no package")
    notice = "Written by `tectum stages messages`; change the record, not this file."
    files = {f"{_package(x)}/msg/{x.__name__}.msg": definition(x, notice) for x in foreign}
    for package in map(_package, foreign):
        used = {
            _package(x) for own in foreign if _package(own) == package for x in wire.with_parts(own)
        }
        needs = sorted({*DEPENDENCIES, *used} - {package})
        files[f"{package}/CMakeLists.txt"] = _cmake_lists(package, needs)
        files[f"{package}/package.xml"] = _manifest(package, needs)
    return files


def _package(record: type) -> str:
    return wire.message_type(record).partition("/")[0]


def _cmake_lists(package: str, needs: list[str]) -> str:
    found = "\n".join(f"find_package({name} REQUIRED)" for name in needs)
    return f"""cmake_minimum_required(VERSION 3.16)
project({package})

find_package(ament_cmake REQUIRED)
find_package(rosidl_default_generators REQUIRED)
{found}

file(GLOB messages CONFIGURE_DEPENDS RELATIVE "${{PROJECT_SOURCE_DIR}}" msg/*.msg)
rosidl_generate_interfaces({package} ${{messages}} DEPENDENCIES {" ".join(needs)})

ament_export_dependencies(rosidl_default_runtime)
ament_package()
"""


def _manifest(package: str, needs: list[str]) -> str:
    depends = "\n".join(f"  <depend>{name}</depend>" for name in needs)
    return f"""<?xml version="1.0"?>
<package format="3">
  <name>{package}</name>
  <version>0.0.0</version>
  <description>The records of a Tectum stage.</description>
  <maintainer email="maintainers@example.invalid">The stage's maintainers</maintainer>
  <license>TODO</license>
  <buildtool_depend>ament_cmake</buildtool_depend>
  <buildtool_depend>rosidl_default_generators</buildtool_depend>
{depends}
  <exec_depend>rosidl_default_runtime</exec_depend>
  <member_of_group>rosidl_interface_packages</member_of_group>
  <export><build_type>ament_cmake</build_type></export>
</package>
"""
