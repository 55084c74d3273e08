"""A team's search for the best splits of new leaves: tally, sum, subtract, search, agree."""

from typing import Any, NamedTuple

from soop._grow.shallow.histograms import PANEL, add_partials, build_panel, subtract
from soop._grow.shallow.sampling import allow_columns
from soop._grow.shallow.search import Terms, search_column, sums_at
from soop._grow.shallow.state import Binned, Duties, Member, Rules, Team
from soop._runtime.compiler import inline, step
from soop._runtime.random import mix, uniform
from soop._runtime.threads import barrier

GENERATION, N_FREE_SLOTS, N_QUEUED = range(3)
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
    return n_rows >= 2 * rules.min_leaf_rows and depth < rules.max_depth


@inline
def _search(growth: Growth, column: int, leaf: Any, side: int, found: Any) -> None:
    data, rules, terms, team, duties, member, key = growth
    histogram = team.histograms[leaf.slot]
    if column == duties.columns[0]:
        last_cell = data.cell_starts[column + 1] - 1
        found.gradient, found.hessian, found.rows = sums_at(histogram, last_cell, terms.count_bits)
    if member.allowed[side, column] and may_split(found.rows, leaf.depth, rules):
        direction = rules.monotone[column] if terms.is_constrained else 0
        lot = uniform(mix(key, leaf.node), -1 - column) if rules.random_cuts else -1.0
        search_column(data, column, histogram, terms, leaf, direction, lot, member, found)


@step
def evaluate(growth: Growth, built: int, derived: int) -> None:
    """Set the `splits` of leaf `built`, from its rows, and of its sibling `derived`, whose slot holds their parent's
    histogram. With no such sibling, `derived` is -1."""
    data, rules, terms, team, duties, member, key = growth
    n_members, n_columns, pair = len(team.reports), len(data.kinds), (built, derived)
    n_leaves, leaf = 1 + (derived >= 0), member.leaves[built]
    rows, histogram = member.rows[leaf.start :], team.histograms[leaf.slot]
    # A fast member may publish its next results while a slow one still reads these.
    member.counters[GENERATION] ^= 1
    found = team.found[member.counters[GENERATION]]
    for side in range(n_leaves):
        found[duties.rank, side].gain, found[duties.rank, side].column = terms.min_gain, -1
        if rules.max_features < n_columns:
            node_key = mix(key, member.leaves[pair[side]].node)
            allow_columns(node_key, rules.max_features, member.pool, member.allowed[side])
    if len(team.partials):
        for first in range(0, n_columns, PANEL):
            stop, partial = min(first + PANEL, n_columns), team.partials[duties.rank]
            build_panel(data, team.statistics, terms.count_bits, rows, leaf.size, first, stop, member.tallies, partial)
        barrier(team.gate, n_members)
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
            for side in range(n_leaves):
                _search(growth, column, member.leaves[pair[side]], side, found[duties.rank, side])
    barrier(team.gate, n_members)
    for side in range(n_leaves):
        winner = 0
        for rank in range(1, n_members):
            winner = rank if found[rank, side].gain > found[winner, side].gain else winner
        member.splits[pair[side]] = found[winner, side]
