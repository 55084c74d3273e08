"""One column of a node, as a search reads it.

Of a sparse table that is the node's entries, and for each class one row that stands for all its zeros. Sums of
integers are the same however the rows are grouped, so the split is that of the dense form. Medians are not sums,
so for them the zeros are written out.
"""

from typing import Any, NamedTuple

from numpy.typing import NDArray

from soop._data.table import Rows
from soop._grow.deep.options import Lines, Options
from soop._grow.deep.state import Condensed, Ranked, Summary, Workspace
from soop._grow.deep.summary import Totals
from soop._runtime.casts import int64
from soop._runtime.compiler import inline, step
from soop._runtime.simd import LANES, gather, load, store


class View(NamedTuple):
    """The ranks of `size` of `rows` from `start`, which `summary` describes. It is empty if all are zero."""

    ranks: NDArray[Any]
    rows: Rows
    start: int
    size: int
    summary: Summary


@inline
def is_sparse(data: Ranked) -> bool:
    return len(data.entries.zero_bins) > 0


@inline
def _run(number: int, task: Any, totals: Totals, summary: Summary) -> tuple[int, int]:
    return (summary.run_starts[number], summary.run_starts[number + 1]) if totals.n_runs else (0, int64(task.size))


@step
def open_node(data: Ranked, task: Any, totals: Totals, n_wanted: int, key: int, work: Workspace) -> bool:
    """Prepare to view a node of a sparse table. Return whether its columns with entries were stamped with `key`."""
    condensed, summary, by_row = work.condensed, work.summary, data.entries.by_row
    for number in range(max(totals.n_runs, 1)):
        weight = deviation = 0
        for i in range(*_run(number, task, totals, summary)):
            condensed.places[work.sample.rows[task.start + i]] = i
            weight, deviation = weight + summary.weights[i], deviation + summary.deviations[i]
        condensed.run_sums[number, 0], condensed.run_sums[number, 1] = weight, deviation
    # Reading the node's rows must be quicker than reading the columns that it draws.
    if task.size * len(condensed.stamps) > n_wanted * len(condensed.places):
        return False
    for row in work.sample.rows[task.start : task.start + task.size]:
        for entry in range(by_row.starts[row], by_row.starts[row + 1]):
            condensed.stamps[by_row.places[entry]] = key
    return True


@inline
def _place_of(row: int, task: Any, work: Workspace) -> int:
    """Among the node's rows; -1 if it is not one."""
    place = int64(work.condensed.places[row])
    return place if place < task.size and work.sample.rows[task.start + place] == row else -1


@inline
def _append(size: int, rank: int, weight: int, deviation: int, n_rows: int, work: Workspace) -> int:
    out = work.condensed.summary
    work.condensed.ranks[size], out.weights[size], out.deviations[size], out.ones[size] = (
        rank,
        weight,
        deviation,
        n_rows,
    )
    return size + 1


@step
def _condense(data: Ranked, column: int, task: Any, totals: Totals, work: Workspace) -> int:
    entries, full, condensed = data.entries.by_column, work.summary, work.condensed
    entry, size, has_entries = entries.starts[column], 0, False
    for number in range(max(totals.n_runs, 1)):
        start, stop = _run(number, task, totals, full)
        weight, deviation, n_zeros = condensed.run_sums[number, 0], condensed.run_sums[number, 1], stop - start
        # Rows keep their order in a node, so its entries come run by run.
        while entry < entries.starts[column + 1] and entries.places[entry] <= work.sample.rows[task.start + stop - 1]:
            i = _place_of(entries.places[entry], task, work)
            if i >= 0:
                condensed.origins[size] = i
                size = _append(size, entries.values[entry], full.weights[i], full.deviations[i], 1, work)
                weight, deviation, n_zeros = weight - full.weights[i], deviation - full.deviations[i], n_zeros - 1
                has_entries = True
            entry += 1
        if n_zeros:
            condensed.origins[size] = -1
            size = _append(size, data.entries.zero_bins[column], weight, deviation, n_zeros, work)
        condensed.summary.run_starts[number + 1] = size
    return size * has_entries


@inline
def channel_in_view(channel: int, view: View, condensed: Condensed, lines: Lines) -> tuple[NDArray[Any], int, int]:
    """The values of one of the lines' channels, for each item, and their range."""
    values, rest = lines.channels[channel], lines.channel_totals[channel]
    if not len(condensed.stamps):
        return values, 0, view.size
    for item in range(view.size):  # the zeros come last
        value = values[condensed.origins[item]] if condensed.origins[item] >= 0 else rest
        view.summary.deviations[item], rest = value, rest - value
    return view.summary.deviations, 0, view.size


@inline
def _write_out(data: Ranked, column: int, task: Any, work: Workspace, ranks: NDArray[Any]) -> None:
    entries = data.entries.by_column
    ranks[: task.size] = data.entries.zero_bins[column]
    for entry in range(entries.starts[column], entries.starts[column + 1]):
        place = _place_of(entries.places[entry], task, work)
        if place >= 0:
            ranks[place] = entries.values[entry]


@inline
def view_of(
    data: Ranked,
    column: int,
    task: Any,
    totals: Totals,
    key: int,
    is_stamped: bool,
    work: Workspace,
    options: Options | None,
) -> View:
    if not is_sparse(data):
        return View(
            data.ranks[work.rank_lines[column]], work.sample.rows, int64(task.start), int64(task.size), work.summary
        )
    condensed = work.condensed
    size = 0 if is_stamped and condensed.stamps[column] != key else _condense(data, column, task, totals, work)
    if options is not None and len(options.medians.queue) and size:
        _write_out(data, column, task, work, condensed.ranks)
        return View(condensed.ranks, condensed.rows, 0, int64(task.size), work.summary)
    return View(condensed.ranks, condensed.rows, 0, size, condensed.summary)


@step
def write_ranks(data: Ranked, column: int, task: Any, work: Workspace) -> None:
    """Make the first line of the scan's ranks, and of its keys, the ranks of all the node's rows."""
    ranks, keys = work.scan.ranks[0], work.scan.keys[0]
    if is_sparse(data):
        _write_out(data, column, task, work, ranks)
    else:
        for first in range(0, task.size, LANES):
            store(
                ranks, first, gather(data.ranks[work.rank_lines[column]], work.sample.rows, task.start + first, LANES)
            )
    for first in range(0, task.size, LANES):
        store(keys, first, load(ranks, first, LANES))
