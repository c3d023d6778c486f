"""Which topics of the graph a node may take for its camera's."""

from collections.abc import Collection, Mapping
from posixpath import commonpath, dirname

from tectum.io.ros.topics import INFO, NONE


def in_scope(
    types: Mapping[str, str], namespace: str, given: Mapping[str, str], recorded: Collection[str]
) -> dict[str, str]:
    """Those in the namespace, those that were given by role, and those of the named recording.

    A given topic brings its CameraInfo along. An image that was given outside the namespace
    stands for its camera, whose other streams are then searched instead of the namespace.
    """
    named = [topic for topic in given.values() if topic != NONE]
    home = namespace
    if (image := given.get("image", NONE)) != NONE and not _lies_under(image, namespace):
        home = _branch(image, namespace)

    def calibrates_named(name: str) -> bool:
        return types[name] == INFO and any(_is_beside(name, topic) for topic in named)

    return {
        name: kind
        for name, kind in types.items()
        if _lies_under(name, home) or name in named or name in recorded or calibrates_named(name)
    }


def _lies_under(topic: str, namespace: str) -> bool:
    return topic.startswith(namespace.rstrip("/") + "/")


def _branch(topic: str, namespace: str) -> str:
    """Where the topic parts from the namespace: /robot/head, seen from /robot/wrist."""
    shared = commonpath([topic, namespace]).rstrip("/")
    return f"{shared}/{topic.removeprefix(shared).split('/')[1]}"


def _is_beside(info: str, topic: str) -> bool:
    """In the topic's folder, or in that above, as for a compressed image."""
    folder = dirname(topic)
    return dirname(info) == folder or dirname(info) == dirname(folder) != "/"
