"""Settings of the whole process, which a program may make and a library may not."""

import ctypes
import gc

M_TRIM_THRESHOLD, M_TOP_PAD, M_MMAP_THRESHOLD = -1, -2, -3
MEGABYTE = 2**20


def prepare_for_frames() -> None:
    """Call once all is imported and built."""
    gc.freeze()  # or the collector stalls a frame to walk all that was imported
    # glibc hands each freed image back to the kernel, which then faults it in page by page.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(M_MMAP_THRESHOLD, 32 * MEGABYTE)
        mallopt(M_TRIM_THRESHOLD, 128 * MEGABYTE)
        mallopt(M_TOP_PAD, 64 * MEGABYTE)
