"""Making sure that launch ends on Ctrl-C."""

import signal

from launch import Action, LaunchContext
from launch.actions import RegisterEventHandler
from launch.event_handlers import OnShutdown


def suppress_keyboard_interrupt(_: LaunchContext) -> list[Action]:
    """Until the shutdown has begun.

    Launch hears of SIGINT through a socket. Python also raises KeyboardInterrupt, wherever the
    event loop happens to be; a callback can be lost to that, and then launch never ends.
    """
    if signal.getsignal(signal.SIGINT) is not signal.default_int_handler:
        return []

    def restore(*_: object) -> None:
        signal.signal(signal.SIGINT, signal.default_int_handler)

    signal.signal(signal.SIGINT, lambda *_: None)
    return [RegisterEventHandler(OnShutdown(on_shutdown=restore))]
