"""Writing a video."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import cv2

from tectum.errors import TectumError
from tectum.records import Array
from tectum.writing import whole

CODECS = {".mp4": "mp4v", ".mov": "mp4v", ".mkv": "mp4v", ".avi": "MJPG", ".webm": "VP80"}


@contextmanager
def write_video(path: Path, rate: float) -> Iterator[Callable[[Array | None], None]]:
    """A function that adds a picture. Later pictures are fitted to the size of the first."""
    codec = CODECS.get(path.suffix.lower())
    if codec is None:
        raise TectumError(f"cannot write the video {path}; end its name in {', '.join(CODECS)}")
    if path.is_dir():
        raise TectumError(f"the video {path} is a folder; name a file")
    writer, size = cv2.VideoWriter(), None

    def add(picture: Array | None) -> None:
        nonlocal size
        if picture is None:
            raise TectumError("this recording has no images; leave --video out")
        if size is None:
            size = (picture.shape[1] // 2 * 2, picture.shape[0] // 2 * 2)  # codecs want even sizes
            if not writer.open(str(scratch), cv2.VideoWriter.fourcc(*codec), round(rate, 2), size):
                raise TectumError(f"cannot encode {path}; try a name that ends in .avi")
        writer.write(cv2.resize(picture, size))

    with whole(path.absolute()) as scratch:
        try:
            yield add
        finally:
            writer.release()
