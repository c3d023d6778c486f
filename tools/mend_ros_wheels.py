"""Point the ROS wheels' CMake files at this Python's headers, not at those of their builder."""

import re
import sys
import sysconfig
from pathlib import Path

import numpy as np

local = f'"{sysconfig.get_path("include")};{np.get_include()}"'
for path in Path(sys.prefix).glob("share/*/cmake/*__rosidl_generator_pyExport.cmake"):
    path.write_text(re.sub(r'"[^"]*include/python3[^"]*"', lambda _: local, path.read_text()))
