"""Writing a video."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from fractions import Fraction
from pathlib import Path
from typing import Any

import cv2

from tectum._util.writing import whole
from tectum.errors import TectumError
from tectum.records import Array

MPEG4 = ("mpeg4", "yuv420p")
CODECS = {
    ".mp4": MPEG4,
    ".mov": MPEG4,
    ".mkv": MPEG4,
    ".avi": ("mjpeg", "yuvj420p"),
    ".webm": ("libvpx", "yuv420p"),
}
"""With the pixel format of each."""
BITS_A_PIXEL = 0.6


@contextmanager
def write_video(path: Path, rate: float) -> Iterator[Callable[[Array | None], None]]:
    """A function that adds a picture. Later pictures are fitted to the size of the first."""
    import av  # slow to import

    if path.suffix.lower() not in CODECS:
        raise TectumError(f"cannot write the video {path}; end its name in {', '.join(CODECS)}")
    if path.is_dir():
        raise TectumError(f"the video {path} is a folder; name a file")
    stream: Any = None

    @contextmanager
    def reporting() -> Iterator[None]:
        try:
            yield
        except av.FFmpegError as error:
            raise OSError(error.errno, error.strerror, str(path)) from None

    def add(picture: Array | None) -> None:
        nonlocal stream
        if picture is None:
            raise TectumError("this recording has no images; leave --video out")
        with reporting():
            stream = stream or _add_stream(container, path.suffix.lower(), rate, picture)
            fitted = cv2.resize(picture, (stream.codec_context.width, stream.codec_context.height))
            container.mux(stream.encode(av.VideoFrame.from_ndarray(fitted, "bgr24")))

    def abandon() -> None:
        with suppress(av.FFmpegError):
            container.close()

    with whole(path.absolute()) as scratch, ExitStack() as on_failure:
        with reporting():
            container = av.open(str(scratch), "w")
        on_failure.callback(abandon)
        yield add
        with reporting():
            container.mux(stream.encode() if stream else [])
            container.close()


def _add_stream(container: Any, suffix: str, rate: float, picture: Array) -> Any:
    codec, pixels = CODECS[suffix]
    stream = container.add_stream(codec, Fraction(rate).limit_denominator(100) or Fraction(1, 100))
    encoder = stream.codec_context
    encoder.height, encoder.width = (side // 2 * 2 for side in picture.shape[:2])  # as codecs want
    encoder.pix_fmt, encoder.bit_rate = pixels, round(BITS_A_PIXEL * picture[..., 0].size * rate)
    return stream
