"""Write docs/api.md from the docstrings: python tasks.py docs"""

import dataclasses
import functools
import inspect
import re
from collections import defaultdict
from pathlib import Path

import soop
from soop._estimators.base import Estimator

PAGE = Path(__file__).with_name("api.md")
HEAD = """# API reference

`python tasks.py docs` writes this page from the docstrings.

## Estimators

These are scikit-learn estimators, so they also have `get_params`, `set_params` and `score`. In the tables, a name
without `Classifier` or `Regressor` stands for both. [Estimators](estimators.md) and [Gradient boosting](boosting.md)
describe the attributes that `fit` sets."""


def public(module):
    return [getattr(module, name) for name in sorted(module.__all__, key=str.lower)]


def table(header, rows):
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join(
        "| " + " | ".join(" ".join(cell.split()).replace("|", r"\|") for cell in line) + " |" for line in lines
    )


def call(name, parameters):
    bare = [each.replace(annotation=each.empty) for each in parameters if each.name != "self"]
    return f"`{name}{inspect.Signature(bare)}`"


def signature(function):
    return call(function.__name__, inspect.signature(function).parameters.values())


def members(kind):
    """The methods and properties that soop gives a class, as pairs of a signature and a docstring."""
    for name in dir(kind):
        owner = next(each for each in kind.__mro__ if name in vars(each))
        is_boilerplate = re.fullmatch(r"_.*|[gs]et_params|set_\w+_request", name)
        if is_boilerplate or not owner.__module__.startswith("soop."):
            continue
        member = getattr(kind, name)
        if isinstance(member, property | functools.cached_property) or callable(member):
            # A method that overrides one without a word of its own does what that does.
            docs = (getattr(each, name).__doc__ for each in kind.__mro__ if name in vars(each))
            yield signature(member) if callable(member) else f"`{name}`", next(filter(None, docs), "")


def name_owners(owners, estimators):
    """The shortest of some ways to say it."""

    def listed(some, kind=""):
        names = [each.__name__ for each in some]
        families = [re.sub("Classifier|Regressor", "", name) for name in names]
        pairs = zip(families, names, strict=True)
        return ", ".join(
            dict.fromkeys(family if kind or families.count(family) > 1 else name for family, name in pairs)
        )

    ways = [listed(owners)]
    for kind, title in (("", "All"), ("Classifier", "Classifiers"), ("Regressor", "Regressors")):
        among = [each for each in estimators if each.__name__.endswith(kind)]
        if set(owners) <= set(among):
            others = listed([each for each in among if each not in owners], kind)
            ways.append(f"{title} but {others}" if others else title)
    return min(ways, key=len)


def shared_table(header, estimators, rows_of):
    """Each distinct row once, with the estimators that have it."""
    owners, rows, last = defaultdict(list), [], None
    for estimator in estimators:
        for row in rows_of(estimator):
            owners[row].append(estimator)
    for row in sorted(owners, key=lambda row: (row[0].partition("(")[0].strip("`"), row[-1])):
        rows.append(
            [row[0], name_owners(owners[row], estimators), *row[1:-1], "Likewise." if row[-1] == last else row[-1]]
        )
        last = row[-1] or None
    return table(header, rows)


def parameters(estimator):
    for name, each in inspect.signature(estimator).parameters.items():
        described = estimator._parameters[name]
        yield (
            f"`{name}`",
            "" if each.default is each.empty else f"`{each.default!r}`",
            described.choices,
            described.meaning,
        )


def describe_estimators(estimators):
    def summary(estimator):
        leading = [each for each in inspect.signature(estimator).parameters.values() if each.kind != each.KEYWORD_ONLY]
        keywords = inspect.Parameter("keywords", inspect.Parameter.VAR_KEYWORD)
        return call(estimator.__name__, [*leading, keywords]), estimator.__doc__.partition("\nParameters\n")[0]

    yield table(["Estimator", "Model"], map(summary, estimators))
    yield "### Parameters"
    yield shared_table(["Parameter", "Of", "Default", "Values", "Meaning"], estimators, parameters)
    yield "### Methods and properties"
    yield shared_table(["Name", "Of", "Meaning"], estimators, members)


def prose(docstring):
    """NumPy-style sections as Markdown lists."""
    text = re.sub(r"(?m)^(\w+)\n-{3,}$", r"\1:\n", docstring)
    return re.sub(r"(?m)^(\w+) : (.*)\n +", r"- `\1` (\2): ", text)


def fields(kind):
    comments = dict(re.findall(r"(?m)^    (\w+): [^#\n]*# (.*)", inspect.getsource(kind)))
    names = [field.name for field in dataclasses.fields(kind) if not field.name.startswith("_")]
    for name in filter(comments.get, names):
        yield f"`{name}`", re.sub("^[a-z]", lambda letter: letter[0].upper(), comments[name]) + "."
    if plain := [f"`{name}`" for name in names if name not in comments]:
        yield ", ".join(plain), ""


def describe(item):
    yield f"### {item.__name__}"
    if not isinstance(item, type):
        yield signature(item)
    yield prose(inspect.getdoc(item))
    if dataclasses.is_dataclass(item):
        yield table(["Name", "Meaning"], [*fields(item), *members(item)])


def make_page():
    estimators = [each for each in public(soop) if isinstance(each, type) and issubclass(each, Estimator)]
    parts = [HEAD, *describe_estimators(estimators)]
    for module in (soop, soop.inspection, soop.plot):
        parts += [f"## {module.__name__}", module.__doc__]
        items = sorted(
            (each for each in public(module) if each not in estimators), key=lambda each: isinstance(each, type)
        )
        parts += [part for item in items for part in describe(item)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(make_page(), encoding="utf-8", newline="\n")
