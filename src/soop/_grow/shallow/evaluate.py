"""A team's search for the best splits of new leaves: tally, sum, subtract, search, agree."""

from typing import Any, NamedTuple

from soop._data.table import Rows
from soop._grow.shallow.histograms import PANEL, add_partials, build_panel, subtract
from soop._grow.shallow.sampling import allow_columns
from soop._grow.shallow.search import Terms, search_column, sums_at
from soop._grow.shallow.sparse import build_histogram, count_entries, mark_rows, most_gain
from soop._grow.shallow.state import Binned, Duties, Integers, Member, Records, Rules, Team
from soop._runtime.compiler import inline, step
from soop._runtime.random import mix, uniform
from soop._runtime.simd import store
from soop._runtime.threads import barrier

GENERATION, N_FREE_SLOTS, N_QUEUED, N_LINES = range(4)
"""The uses of `Member.counters`."""


class Growth(NamedTuple):
    """All that one thread needs to grow one tree."""

    data: Binned
    rules: Rules
    terms: Terms
    team: Team
    duties: Duties
    member: Member
    key: int


@inline
def may_split(n_rows: float, depth: int, rules: Rules) -> bool:
    return n_rows >= max(2 * rules.min_leaf_rows, rules.min_rows_to_split) and depth < rules.max_depth


@inline
def _search(growth: Growth, column: int, cells: Integers, leaf: Any, found: Any) -> None:
    data, rules, terms, _, _, member, key = growth
    direction = rules.monotone[column] if terms.is_constrained else 0
    lot = uniform(mix(key, leaf.node), -1 - column) if rules.random_cuts else -1.0
    search_column(data, column, cells, terms, leaf, direction, lot, member, found)


@inline
def _search_kept(growth: Growth, column: int, leaf: Any, side: int, found: Any) -> None:
    """Search a column of the histogram that a leaf keeps."""
    data, rules, terms, team, duties, member, _ = growth
    cells = team.histograms[leaf.slot, 2 * data.cell_starts[column] : 2 * data.cell_starts[column + 1]]
    if column == duties.columns[0]:
        found.gradient, found.hessian, found.rows = sums_at(cells, len(cells) // 2 - 1, terms.count_bits)
    if member.allowed[side, column] and may_split(found.rows, leaf.depth, rules):
        _search(growth, column, cells, leaf, found)


@step
def _search_entries(growth: Growth, leaf: Any, lost: Rows, side: int, found: Any) -> None:
    """Search a leaf of a sparse table. `lost` are the rows that its parent had besides its own."""
    data, rules, terms, team, duties, member, _ = growth
    rows, cells, trial = member.rows[leaf.start : leaf.start + leaf.size], member.level_sums, member.trial[0]
    total = mark_rows(rows, team.statistics, terms.count_bits, member)
    store(cells, 0, total)
    found.gradient, found.hessian, found.rows = sums_at(cells, 0, terms.count_bits)
    if not may_split(found.rows, leaf.depth, rules):
        return
    is_small, room = len(rows) <= len(data.by_row) // 16, found.hessian + terms.l2
    count_entries(data, rows if is_small else lost, member.entry_counts)
    for column in range(*duties.columns):
        memo, n_entries = member.memos[column], member.entry_counts[column]
        memo.line *= is_small or not n_entries
        if not member.allowed[side, column] or (is_small and n_entries < terms.min_rows):
            continue
        if memo.line == leaf.line and not is_small and most_gain(memo, found.gradient / room, room) < found.gain:
            continue
        member.trial[0] = found
        trial.gain, trial.column = 0.0, -1
        if build_histogram(data, column, total, terms, member, memo, cells):
            _search(growth, column, cells, leaf, trial)
        memo.line, memo.gain, memo.mean = leaf.line * terms.is_plain, trial.gain, found.gradient / room
        if trial.gain > found.gain:
            team.found[member.counters[GENERATION], duties.rank, side] = trial


@step
def _search_histograms(growth: Growth, built: int, derived: int, found: Records) -> None:
    data, _, terms, team, duties, member, _ = growth
    n_columns, pair, leaf = len(data.kinds), (built, derived), member.leaves[built]
    rows, histogram = member.rows[leaf.start :], team.histograms[leaf.slot]
    if len(team.partials):
        for first in range(0, n_columns, PANEL):
            stop, partial = min(first + PANEL, n_columns), team.partials[duties.rank]
            build_panel(data, team.statistics, terms.count_bits, rows, leaf.size, first, stop, member.tallies, partial)
        barrier(team.gate, len(team.reports))
    for first in range(duties.columns[0], duties.columns[1], PANEL):
        stop = min(first + PANEL, duties.columns[1])
        if len(team.partials):
            add_partials(data, team.partials, first, stop, histogram)
        else:
            build_panel(
                data, team.statistics, terms.count_bits, rows, leaf.size, first, stop, member.tallies, histogram
            )
        for column in range(first, stop):
            if derived >= 0:
                subtract(data, column, histogram, team.histograms[member.leaves[derived].slot])
            for side in range(1 + (derived >= 0)):
                _search_kept(growth, column, member.leaves[pair[side]], side, found[side])


@step
def evaluate(growth: Growth, built: int, derived: int) -> None:
    """Set the `splits` of leaf `built`, from its rows, and of its sibling `derived`, whose slot holds their parent's
    histogram. With no such sibling, `derived` is -1."""
    data, rules, terms, team, duties, member, key = growth
    n_members, pair = len(team.reports), (built, derived)
    n_leaves, leaf = 1 + (derived >= 0), member.leaves[built]
    member.counters[N_LINES] += 1
    leaf.line = member.counters[N_LINES]
    # A fast member may publish its next results while a slow one still reads these.
    member.counters[GENERATION] ^= 1
    found = team.found[member.counters[GENERATION]]
    for side in range(n_leaves):
        found[duties.rank, side].gain, found[duties.rank, side].column = terms.min_gain, -1
        allow_columns(rules, key, member.leaves[pair[side]].node, member, member.allowed[side])
    if len(data.by_column):
        _search_histograms(growth, built, derived, found[duties.rank])
    else:
        for side in range(n_leaves):
            lost = member.rows[leaf.start : leaf.start + leaf.size * side]
            _search_entries(growth, member.leaves[pair[side]], lost, side, found[duties.rank, side])
    barrier(team.gate, n_members)
    for side in range(n_leaves):
        winner = 0
        for rank in range(1, n_members):
            winner = rank if found[rank, side].gain > found[winner, side].gain else winner
        member.splits[pair[side]] = found[winner, side]
