"""Which topic plays which role, by the same rule in a bag and on a live graph."""

import re
import shlex
from collections.abc import Callable, Mapping
from posixpath import commonpath

from tectum.errors import TectumError, suggest

IMAGE, COMPRESSED = "sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"
INFO, CLOUD = "sensor_msgs/msg/CameraInfo", "sensor_msgs/msg/PointCloud2"
TF_TYPES = ("tf2_msgs/msg/TFMessage", "tf/msg/tfMessage")
ROLES = {
    "image": (IMAGE, COMPRESSED),
    "info": (INFO,),
    "right": (IMAGE, COMPRESSED),
    "right_info": (INFO,),
    "depth": (IMAGE, COMPRESSED),
    "depth_info": (INFO,),
    "second": (IMAGE, COMPRESSED),
    "second_info": (INFO,),
    "cloud": (CLOUD,),
    "detections": ("vision_msgs/msg/Detection2DArray", "yolo_msgs/msg/DetectionArray"),
}
NONE = "none"
_TRANSPORT = re.compile(r"[/_](compressed|compressedDepth)$")
_DEPTH = re.compile(r"depth|/stereo/image_raw", re.IGNORECASE)
_COLOUR = re.compile(r"colou?r|rgb", re.IGNORECASE)
_RECTIFIED = re.compile(r"(?<![a-z])rect(ified)?(?![a-z])")
_NOT_A_VIEW = re.compile(r"disparity|confidence")
_ZED_VIEW = re.compile(r"/(left|rgb|stereo)((_raw)?(_gray)?/image_r|/(color|gray)/r).*")
_WARPED = re.compile(r"_to_[a-z]+\d*")
"""As in `rgb_to_depth`, which is colour, and in `aligned_depth_to_color`, which is depth."""


def choose_topics(
    types: Mapping[str, str],
    given: Mapping[str, str],
    syntax: str = "--topic {role}={topic}",
    *,
    depth_alone: bool = True,
    holds_depth: Callable[[str], bool] = lambda topic: True,
) -> dict[str, str]:
    """The topic of each role that can be filled. `given` overrides, and `none` leaves a role out.

    Where the choice is open, the error lists the options in `syntax`. With `depth_alone`, a depth
    image also plays the image where there is no other. `holds_depth` looks at a topic's messages.
    """
    chosen = {role: _checked(role, topic, types, syntax) for role, topic in given.items()}

    def choose(role: str, candidates: list[str], *preferences: Callable[[str], object]) -> None:
        if role in chosen or not candidates:
            return
        for prefer in preferences:
            if len(candidates) > 1:
                candidates = [name for name in candidates if prefer(name)] or candidates
        if len(candidates) > 1:
            options = ", ".join(_option(syntax, role, topic) for topic in candidates)
            raise TectumError(f"several topics could be the {role}; add one of: {options}")
        chosen[role] = candidates[0]

    def of_role(role: str) -> list[str]:
        return sorted(name for name, kind in types.items() if kind in ROLES[role])

    def raw(name: str) -> bool:
        """Whether it is no compressed copy of another topic."""
        return types[name] == IMAGE or types.get(_TRANSPORT.sub("", name)) != IMAGE

    def uncompressed(name: str) -> bool:
        return types[name] == IMAGE

    def lossless(name: str) -> bool:
        return not name.endswith("/compressed")

    pictures = [name for name in of_role("image") if raw(name) and not _NOT_A_VIEW.search(name)]
    depths = [name for name in pictures if _is_depth(name, pictures)]
    views = [name for name in pictures if name not in {*depths, *chosen.values()}]
    choose("second", [name for name in depths if "/second/" in name and len(depths) > 1])
    depths = [name for name in depths if name != chosen.get("second")]
    if depth_alone and not views and "image" not in chosen:
        choose("depth", depths, holds_depth, lossless, uncompressed)
        choose("image", [chosen["depth"]] if "depth" in chosen else [])
    rights = {_right_of(name) for name in views} - {None}
    lefts = [name for name in views if name not in rights]
    choose(
        "image",
        lefts,
        _COLOUR.search,
        lambda name: not _WARPED.search(name),
        lambda name: not _is_second_zed_view(name, lefts),
        lambda name: _most_processed(name, lefts),
    )
    if chosen.get("image", NONE) == NONE:
        listed = ", ".join(sorted(types)[:8]) or "none"
        raise TectumError(f"there is no image topic (topics: {listed}); Tectum needs a camera")
    image = chosen["image"]
    if types[image] == CLOUD:
        return {role: topic for role, topic in chosen.items() if topic != NONE}
    choose("right", [name for name in pictures if name == _right_of(image)])
    own = [name for name in depths if image in _nearest(name, [image, *lefts])]
    choose(
        "depth",
        _nearest(image, own),
        holds_depth,
        lambda name: f"_to_{_folder(image).rpartition('/')[2]}/" in name,
        re.compile("aligned|registered").search,
        lossless,
        uncompressed,
    )
    for stream, role in (
        ("image", "info"),
        ("right", "right_info"),
        ("depth", "depth_info"),
        ("second", "second_info"),
    ):
        if chosen.get(stream, NONE) != NONE:
            choose(role, _info_of(chosen[stream], of_role(role), alone=len(pictures) == 1))
    clouds = of_role("cloud")
    if chosen.get("depth", NONE) == NONE and (len(clouds) == 1 or "right" not in chosen):
        choose("cloud", clouds)
    return {role: topic for role, topic in chosen.items() if topic != NONE}


def is_rectified(topic: str) -> bool:
    """kitti2bag calls its rectified images raw, and gives them the raw camera's distortion."""
    return bool(_RECTIFIED.search(topic)) or topic.startswith("/kitti/")


def _checked(role: str, topic: str, types: Mapping[str, str], syntax: str) -> str:
    if role not in ROLES:
        raise TectumError(f"there is no role '{role}'; {suggest(role, ROLES)}")
    if topic.lower() == NONE:
        return NONE
    for name in (topic, f"/{topic}"):
        if types.get(name) in ROLES[role] or (role, types.get(name)) == ("image", CLOUD):
            return name
    fitting = [name for name in sorted(types) if types[name] in ROLES[role]]
    options = ", ".join(_option(syntax, role, name) for name in fitting or [NONE])
    raise TectumError(f"there is no {role} topic '{topic}'; use one of: {options}")


def _option(syntax: str, role: str, topic: str) -> str:
    return syntax.format(role=role, topic=shlex.quote(topic))


def _is_depth(name: str, pictures: list[str]) -> bool:
    """A camera's own name, as in /depth_camera/image_raw, may say nothing of the stream."""
    if name.endswith("compressedDepth") and not _COLOUR.search(name):
        return True
    name, *others = (_WARPED.sub("", _TRANSPORT.sub("", x)) for x in (name, *pictures))
    first, _, rest = name.lstrip("/").partition("/")
    streams = [x.removeprefix(f"/{first}") for x in others if x.startswith(f"/{first}/")]
    named_within = _COLOUR.search(rest) or any(map(_DEPTH.search, streams))
    return bool(_DEPTH.search(f"/{rest}" if rest and named_within else name))


def _right_of(name: str) -> str | None:
    for left, right in (("left", "right"), ("cam0", "cam1"), ("infra1", "infra2")):
        if left in name:
            return right.join(name.rsplit(left, 1))
    return None


def _folder(name: str) -> str:
    return _TRANSPORT.sub("", name).rpartition("/")[0]


def _is_second_zed_view(name: str, others: list[str]) -> bool:
    """A ZED offers its left image many times over: raw, grey, and beside the right one."""
    camera = _ZED_VIEW.sub("", name)
    main = (f"{camera}/rgb/image_rect_color", f"{camera}/rgb/color/rect/image")
    return not name.startswith(main) and any(other.startswith(main) for other in others)


def _most_processed(name: str, others: list[str]) -> bool:
    """Of one camera's images, the rectified one wins; another camera's stay in the running."""
    siblings = [other for other in others if _folder(other) == _folder(name)]
    return name == max(siblings, key=lambda x: (is_rectified(x), bool(_COLOUR.search(x)), -len(x)))


def _nearest(image: str, names: list[str]) -> list[str]:
    """The names that share the most leading parts with the image's."""
    shared = {name: len(commonpath([f"/{image}", f"/{name}"])) for name in names}
    return [name for name in names if shared[name] == max(shared.values())]


def _info_of(topic: str, infos: list[str], *, alone: bool) -> list[str]:
    beside = [name for name in infos if _folder(name) == _folder(topic)]
    beside = [name for name in beside if name.endswith("/camera_info")] or beside
    above = [name for name in infos if topic.startswith(_folder(name) + "/")]
    return beside or _nearest(topic, above) or (infos if alone else [])
