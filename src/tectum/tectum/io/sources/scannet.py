"""A scan as ScanNet's own reader exports it."""

from pathlib import Path

from tectum.io.calibration import read_calibrations
from tectum.io.pictures import numbered_pictures
from tectum.io.sources.base import SourceOptions
from tectum.io.sources.folder import Folder, FrameFiles, existing, read_pose
from tectum.io.text import read_text
from tectum.records import NANOSECONDS

RATE, DEPTH_SCALE = 30.0, 0.001


class ScanNetScan(Folder):
    kind = "ScanNet scan"

    @staticmethod
    def lies_in(path: Path) -> bool:
        return (path / "intrinsic" / "intrinsic_color.txt").is_file()

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options, RATE)
        colours = numbered_pictures(path / "color", 0)
        self._numbers, self._depths = list(colours), numbered_pictures(path / "depth", 0)
        self.pictures = dict(enumerate(colours.values()))
        self._lens, self._depth_lens = (
            read_calibrations(path / "intrinsic" / f"intrinsic_{stream}.txt")[0]
            for stream in ("color", "depth")
        )
        self.has_poses = (path / "pose").is_dir()

    def files(self, index: int) -> FrameFiles:
        colour, number = self.pictures[index], self._numbers[index]
        pose = existing(self.path / "pose" / f"{colour.stem}.txt")
        lost = pose is None or "inf" in read_text(pose).lower()  # its mark for lost tracking
        return FrameFiles(
            colour,
            self._lens,
            round(number * NANOSECONDS / RATE),
            read_pose(pose) if pose and not lost else None,
            self._depths.get(number),
            DEPTH_SCALE,
            self._depth_lens,
        )
