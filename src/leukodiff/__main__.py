"""Where the command starts, also as `python -m leukodiff`."""

import signal
import sys

INTERRUPTED = 130  # the exit status after Ctrl-C


def main() -> None:
    """Ctrl-C ends it quietly at any moment, also in a library that is loading and raises something else for it."""
    pressed = []

    def interrupt(number: int, frame: object) -> None:
        pressed.append(number)
        raise KeyboardInterrupt

    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, interrupt)
    try:
        from leukodiff import cli

        cli.main()
    except (KeyboardInterrupt, Exception):
        if not pressed:
            raise
        sys.exit(INTERRUPTED)


if __name__ == "__main__":
    main()
