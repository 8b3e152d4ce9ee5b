"""Where the command starts, also as `python -m leukodiff`."""

import signal
import sys
from types import FrameType

INTERRUPTED = 130  # the exit status after Ctrl-C


def main() -> None:
    """Ctrl-C ends it quietly at any moment."""
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:  # a background job ignores it
        signal.signal(signal.SIGINT, _on_ctrl_c)
        sys.unraisablehook = _on_error_in_finaliser
    try:
        from leukodiff import cli

        cli.main()
    except KeyboardInterrupt:
        sys.exit(INTERRUPTED)


def _on_ctrl_c(number: int, frame: FrameType | None) -> None:
    """A library that is loading may swallow the interrupt or raise something else for it, so the import ends first."""
    importer = None
    while frame:
        if frame.f_code.co_filename.startswith("<frozen importlib"):
            importer = frame.f_back
        frame = frame.f_back
    if importer is None or importer.f_trace is _interrupt:  # a second press does not wait
        raise KeyboardInterrupt
    _interrupt_at_next_line(importer)


def _on_error_in_finaliser(error: "sys.UnraisableHookArgs") -> None:
    """Python only prints what a finaliser raises, and goes on."""
    if error.exc_type is not KeyboardInterrupt:
        sys.__unraisablehook__(error)
    elif interrupted := sys._getframe().f_back:
        _interrupt_at_next_line(interrupted)


def _interrupt_at_next_line(frame: FrameType) -> None:
    """Stop there as a debugger would. Tracing ends with the exception."""
    frame.f_trace = _interrupt
    sys.settrace(lambda *_: None)


def _interrupt(*_: object) -> None:
    raise KeyboardInterrupt


if __name__ == "__main__":
    main()
