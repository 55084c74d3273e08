"""Running a command, and how it ends."""

import dis
import os
import signal
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

from soop._cli.commands import commands
from soop._cli.terminal import tell, telling_progress

FAILED, INTERRUPTED, PIPE_CLOSED, TERMINATED = 1, 130, 141, 143


def _is_refusal(error: Exception) -> bool:
    """Whether a `raise` in soop made it. Any other ValueError or TypeError is a bug, and keeps its traceback."""
    last: Any = error.__traceback__
    while last.tb_next:
        last = last.tb_next
    code = last.tb_frame.f_code
    is_raised = dis.opname[code.co_code[last.tb_lasti]] == "RAISE_VARARGS"
    return is_raised and Path(code.co_filename).is_relative_to(Path(__file__).parents[1])


def main(arguments: Sequence[str]) -> int:
    """Returns the exit status."""
    try:
        with telling_progress(), commands.make_context("soop", list(arguments)) as context:
            commands.invoke(context)
    except click.exceptions.Exit as stop:
        return stop.exit_code
    except click.ClickException as error:
        error.show()
        return error.exit_code
    except KeyboardInterrupt:
        tell("Interrupted.")
        return INTERRUPTED
    except BrokenPipeError:
        return PIPE_CLOSED
    except OSError as error:
        tell(f"Error: {error.filename}: {error.strerror}." if error.filename else f"Error: {error}")
        return FAILED
    except MemoryError:
        tell("Error: There is not enough memory. Use fewer rows or columns, or a smaller model.")
        return FAILED
    except (ValueError, TypeError, RuntimeError, ModuleNotFoundError) as error:
        if not _is_refusal(error):
            raise
        tell(f"Error: {error}")
        return FAILED
    return 0


def run() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(TERMINATED))  # which, unlike dying, removes unfinished files
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    status = main(sys.argv[1:])
    if status:  # or else Python would try again to flush what a closed pipe or a full disk refused
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    sys.exit(status)
