"""Video files."""

from collections.abc import Iterator
from pathlib import Path

import cv2

from tectum.errors import TectumError
from tectum.io.sources.base import Source, SourceOptions
from tectum.records import Capture

VIDEO_SUFFIXES = (".mp4", ".avi", ".mkv", ".mov", ".webm", ".m4v", ".mpg", ".mpeg")


class Video(Source):
    kind = "video"

    def __init__(self, path: Path, options: SourceOptions) -> None:
        super().__init__(path, options)
        video = self._open()
        self.rate = options.rate or video.get(cv2.CAP_PROP_FPS)
        self._length = int(video.get(cv2.CAP_PROP_FRAME_COUNT))
        if self._length <= 0:  # streamed files state no length
            self._length = sum(1 for _ in iter(video.grab, False))
        if not self._length or not self.rate > 0:
            raise TectumError(f"{path} is damaged or no video; convert it to MP4")

    def __len__(self) -> int:
        return self._length

    def read(self, frames: range) -> Iterator[Capture]:
        video = self._open()
        # Seeking lands on the wrong frame in many codecs, so skipped frames are grabbed.
        for index in range(frames.stop):
            if not video.grab():
                if index < 0.9 * self._length - 2:  # a stated length is often a little off
                    raise TectumError(f"{self.path} breaks off at frame {index}; copy it again")
                break
            if index >= frames.start:
                yield Capture(self._header(index), video.retrieve()[1], index=index)

    def _open(self) -> cv2.VideoCapture:
        return cv2.VideoCapture(str(self.path.absolute()), cv2.CAP_FFMPEG)
