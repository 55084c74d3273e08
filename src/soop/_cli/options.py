"""Options that several commands share."""

import ast
import contextlib
from collections.abc import Callable
from typing import Any

import click

Decorator = Callable[[Any], Any]

_WORDS = {"true": True, "false": False, "none": None, "null": None}


def _all(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def _value(text: str) -> Any:
    """A number, a list or a dict as Python writes it; or else a word."""
    with contextlib.suppress(ValueError, SyntaxError, TypeError):
        return ast.literal_eval(text)
    return _WORDS.get(text.lower(), text)


def _settings(_: click.Context, __: click.Parameter, given: tuple[str, ...]) -> dict[str, Any]:
    for setting in given:
        if "=" not in setting:
            raise click.BadParameter(f"{setting!r} is not NAME=VALUE, as in max_depth=6.")
    pairs = (setting.split("=", 1) for setting in given)
    return {name.strip().replace("-", "_"): _value(value.strip()) for name, value in pairs}


TABLE = click.argument("table", type=click.Path(exists=True, dir_okay=False, allow_dash=True))
MODEL = click.argument("model", type=click.Path(exists=True, dir_okay=False))
JSON = click.option("--json", "as_json", is_flag=True, help="Print the result as JSON.")

PROBLEM = _all(
    click.option("--target", "-t", required=True, metavar="COLUMN", help="The column to predict."),
    click.option(
        "--task", type=click.Choice(["classification", "regression"]), help="By default, told from the target."
    ),
    click.option("--weight", metavar="COLUMN", help="A column of how much each row counts."),
    click.option("--group", metavar="COLUMN", help="Rows that share its value are held out together."),
    click.option(
        "--set",
        "parameters",
        multiple=True,
        metavar="NAME=VALUE",
        callback=_settings,
        help="A parameter of whichever model has it, or of one: forest__max_depth=6. Repeatable.",
    ),
    click.option("--seed", "random_state", type=click.IntRange(0), default=0, metavar="N", help="By default 0."),
)

READING = _all(
    click.option("--drop", multiple=True, metavar="COLUMN", help="A column not to use. Repeatable."),
    click.option("--categorical", multiple=True, metavar="COLUMN", help="A column of codes, such as zip. Repeatable."),
    click.option("--na", multiple=True, metavar="WORD", help="A further word that means a gap. Repeatable."),
    click.option("--encoding", metavar="NAME", help="Of a text file that is not UTF-8, such as cp949."),
    click.option("--delimiter", metavar="CHAR", help="The character between cells, or tab."),
    click.option("--decimal", metavar="MARK", help="The decimal mark: a point or a comma."),
    click.option("--date-format", metavar="FORMAT", help="Such as %d/%m/%Y."),
    click.option("--sheet", metavar="NAME", help="A workbook's sheet, by name or by number from 1."),
    click.option("--skip-rows", type=int, metavar="N", help="How many rows stand above the header."),
    click.option("--no-header", is_flag=True, help="The first row is data; columns are column_1, column_2, ..."),
)
"""One for each field of ReadOptions."""
