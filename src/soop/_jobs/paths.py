"""The files that a job is given."""

import dataclasses
import itertools
import os
import tempfile
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from soop._estimators.loading import load
from soop._files.options import ReadOptions
from soop._files.writing import refuse_overwrite
from soop._formats.container import FilePath
from soop.inspection._subjects import fitted_state


def check_outputs(outputs: Sequence[FilePath | None], inputs: Sequence[FilePath]) -> None:
    """Refuse now what could not be written after a long fit."""
    paths = [Path(output) for output in outputs if output is not None]
    for path in paths:
        if str(path) == "-":
            raise ValueError("A model or a report cannot go to standard output. Give a file's name.")
        refuse_overwrite(path, inputs)
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is a folder or a device. Give a file's name.")
        try:
            tempfile.TemporaryFile(dir=path.resolve().parent).close()
        except OSError as error:
            raise ValueError(f"{path} cannot be written in its folder: {error.strerror}.") from None
    for first, second in itertools.combinations(paths, 2):
        if first.resolve() == second.resolve():
            raise ValueError(f"Two outputs would both be written to {first}. Give each its own name.")


def opened(model: Any) -> tuple[Any, list[FilePath]]:
    """The model, and the file that it came from, if any."""
    if isinstance(model, str | os.PathLike):
        return load(model), [model]
    fitted_state(model, "This function", takes_several=True)
    return model, []


def options_for(model: Any, options: Mapping[str, Any]) -> ReadOptions:
    """What meant a gap in the fit still does; a stand-in such as -999 would otherwise pass for a number."""
    given = ReadOptions(**options)
    return dataclasses.replace(given, na=[*given.na, *(model._fitted.notes or {}).get("na", ())])
