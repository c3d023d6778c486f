"""The child of a `ModelProcess`."""

import ctypes
import gc
import os
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection

import cv2

from tectum.errors import TectumError
from tectum.models.detectors import Detector, open_detector


def serve(descriptor: int, parent: int) -> None:
    """Answers a model's arguments with its description, and then each image with predictions."""
    threading.Thread(target=_end_with, args=[parent], daemon=True).start()
    connection = Connection(descriptor)
    with suppress(EOFError, ConnectionError):
        model, size, providers, threads = connection.recv()
        cv2.setNumThreads(threads)
        try:
            detector = open_detector(model, size, providers, threads)
        except TectumError as error:
            connection.send(error)
            return
        _release_memory()
        connection.send(detector.description)
        while True:
            _answer(connection, detector)


def _answer(connection: Connection, detector: Detector) -> None:
    image, start = connection.recv(), time.process_time()
    try:
        predictions = detector(image)
    except TectumError as error:
        connection.send(error)
    else:
        connection.send((predictions, time.process_time() - start))


def _end_with(parent: int) -> None:
    """A download would not notice that the connection has closed."""
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(0)


def _release_memory() -> None:
    """Loading makes several copies of the weights, and glibc keeps what they took."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)
