"""The commands. Each calls one public function, and prints what it returns."""

from typing import Any

import click

import soop
from soop._cli.options import JSON, MODEL, PROBLEM, READING, TABLE
from soop._cli.terminal import say, say_json, tell

FAMILIES = ("tree", "forest", "extra-trees", "bagging", "adaboost", "boosting", "voting", "stacking")


def _print(result: Any, as_json: bool) -> None:
    from soop._cli.layout import lines_of  # which brings NumPy

    if as_json:
        say_json(result.to_dict())
    else:
        say(lines_of(result))


class _InOrder(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)


@click.group(cls=_InOrder, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(soop.__version__, message="soop %(version)s")
def commands() -> None:
    """From a table to a checked model and its predictions.

    A table is a CSV, TSV, xlsx, Parquet or JSON Lines file, or - for standard input.

    \b
    Examples:
      soop fit houses.csv --target price -o houses.soop --report houses.html
      soop predict houses.soop new.csv -o priced.csv --interval 0.9
      soop fit --help
    """


@commands.command()
@TABLE
@PROBLEM
@click.option("--output", "-o", metavar="FILE", help="Where to save the model.")
@click.option("--report", metavar="FILE", help="Where to write a report, as one HTML page.")
@click.option("--model", type=click.Choice(FAMILIES), metavar="KIND", help=f"Fit just one of: {', '.join(FAMILIES)}.")
@JSON
@READING
def fit(table: str, output: str | None, report: str | None, as_json: bool, **arguments: Any) -> None:
    """Fit a model to a table, and tell how good it is.

    It fits a forest and a booster, and keeps the better one or their blend, judged on rows that they did not train on.

    \b
    Examples:
      soop fit houses.csv --target price -o houses.soop --report houses.html
      soop fit visits.xlsx --target outcome --group patient --drop notes -o visits.soop
      soop fit houses.csv --target price --model forest --set max_depth=8
    """
    _print(soop.describe(soop.fit_file(table, output=output, report=report, **arguments)), as_json)
    tell("")
    tell(f"The model is saved as {output}." if output else "The model is not saved. To keep it, pass -o FILE.")
    if report:
        tell(f"The report is {report}. Open it in a browser.")


@commands.command()
@MODEL
@TABLE
@click.option("--output", "-o", default="-", metavar="FILE", help="Its ending says the format. By default, print CSV.")
@click.option("--probabilities", is_flag=True, help="Add each class's probability.")
@click.option(
    "--interval",
    type=click.FloatRange(0, 1, min_open=True, max_open=True),
    metavar="SHARE",
    help="Add bounds, or the plausible classes, that hold the truth in about this share of rows.",
)
@click.option(
    "--reasons",
    type=click.IntRange(1),
    is_flag=False,
    flag_value=3,
    metavar="[N]",
    help="Add the N columns (by default 3) that move each prediction most, and by how much.",
)
@click.option("--json", "as_json", is_flag=True, help="Print JSON Lines or, with -o, a summary as JSON.")
@READING
def predict(model: str, table: str, output: str, reasons: int | None, as_json: bool, **arguments: Any) -> None:
    """Add a model's predictions to the rows of a table.

    \b
    Examples:
      soop predict houses.soop new.csv -o priced.csv --interval 0.9
      soop predict visits.soop today.xlsx -o scored.xlsx --probabilities --reasons 2
      cat new.csv | soop predict houses.soop - | head
    """
    written = soop.predict_file(model, table, output, reasons=reasons or 0, as_json=as_json, **arguments)
    if output != "-" and as_json:
        say_json(written | {"output": output})
    elif output != "-":
        tell(f"Wrote {written['rows']:,} rows to {output}, with {', '.join(written['added'])}.")


@commands.command()
@MODEL
@TABLE
@click.option("--target", "-t", metavar="COLUMN", help="The column of true values. By default, that of the fit.")
@click.option("--weight", metavar="COLUMN", help="By default, that of the fit; '' for none.")
@JSON
@READING
def evaluate(model: str, table: str, as_json: bool, **arguments: Any) -> None:
    """Score a model on rows whose target is known.

    \b
    Examples:
      soop evaluate houses.soop later.csv
      soop evaluate houses.soop sold.xlsx --target "final price" --json
    """
    _print(soop.evaluate_file(model, table, **arguments), as_json)


@commands.command()
@TABLE
@PROBLEM
@click.option("--folds", "n_folds", type=click.IntRange(2), default=5, metavar="N", help="By default 5.")
@JSON
@READING
def compare(table: str, as_json: bool, **arguments: Any) -> None:
    """Cross-validate the main kinds of model on a table.

    A tree, bagging, a forest, AdaBoost, boosting and their vote are all scored on the same folds.

    \b
    Examples:
      soop compare houses.csv --target price
      soop compare visits.xlsx --target outcome --group patient --folds 10
    """
    _print(soop.compare_file(table, **arguments), as_json)


@commands.command()
@MODEL
@JSON
def show(model: str, as_json: bool) -> None:
    """Tell what a saved model is, and how it scored.

    \b
    Examples:
      soop show houses.soop
    """
    _print(soop.describe(soop.load(model)), as_json)


@commands.command()
@MODEL
@click.option("--output", "-o", required=True, metavar="FILE", help="Where to write the ONNX file.")
@JSON
def export(model: str, output: str, as_json: bool) -> None:
    """Write a model as ONNX, to run without soop.

    The file is written only if onnxruntime predicts the same as soop. This needs: pip install "soop[onnx]"

    \b
    Examples:
      soop export houses.soop -o houses.onnx
    """
    from soop._jobs.paths import check_outputs

    check_outputs([output], [model])
    soop.load(model).to_onnx(output)
    if as_json:
        say_json({"output": output})
    else:
        tell(f"Wrote {output}. onnxruntime predicts the same from it as soop.")
