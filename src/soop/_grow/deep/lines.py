"""Nodes whose targets are lines of numbers. Each line in turn is made the sample's target."""

from soop._grow.deep.medians import find_median
from soop._grow.deep.options import Lines, Options
from soop._grow.deep.state import ABSOLUTE_ERROR, GINI, Rules, Sample, Summary, Workspace
from soop._grow.deep.summary import (
    Scales,
    Totals,
    find_mean,
    integer_bits,
    quantise_weights,
    store_deviations,
    sum_of_deviations,
    summarise,
)
from soop._runtime.compiler import inline, step
from soop._runtime.maths import scale_to


@inline
def load_line(lines: Lines, line: int, sample: Sample, start: int, stop: int) -> None:
    values = lines.values[line]
    for i in range(start, stop):
        sample.targets[i] = values[sample.rows[i]]


@step
def _summarise_lines(sample: Sample, start: int, stop: int, rules: Rules, options: Options) -> Totals:
    lines, n_varying, weight = options.lines, 0, 0.0
    for line in range(len(lines.values)):
        load_line(lines, line, sample, start, stop)
        totals = find_mean(sample, start, stop)
        lines.centres[line], lines.varying[n_varying], weight = totals.mean, line, totals.weight
        if rules.criterion == ABSOLUTE_ERROR and not totals.is_pure:
            lines.centres[line] = find_median(sample, start, stop, weight, line, options.medians)
        n_varying += not totals.is_pure
    options.current[0].n_varying = n_varying
    return Totals(weight, lines.centres[0], 0, n_varying == 0)


@inline
def summarise_node(start: int, stop: int, rules: Rules, work: Workspace, options: Options | None) -> Totals:
    if options is not None and not rules.n_classes:
        return _summarise_lines(work.sample, start, stop, rules, options)
    return summarise(work.sample, start, stop, rules, work.summary)


@inline
def origin_of(line: int, rules: Rules, lines: Lines) -> float:
    """What a line's channel is measured from. Entropy and Poisson deviance need the targets themselves."""
    return lines.centres[line] if rules.criterion <= GINI else 0.0


@step
def quantise_lines(
    sample: Sample, start: int, stop: int, weight: float, rules: Rules, summary: Summary, options: Options
) -> Scales:
    """As `quantise`. The channels share a scale, so that their scores can be added."""
    lines, current, largest = options.lines, options.current[0], 0.0
    weight_scale = quantise_weights(sample, start, stop, weight, summary)
    if rules.criterion == ABSOLUTE_ERROR:
        return Scales(weight_scale, weight_scale)
    for line in lines.varying[: current.n_varying]:
        load_line(lines, line, sample, start, stop)
        largest = max(largest, sum_of_deviations(sample, start, stop, origin_of(line, rules, lines)))
    scale = scale_to(largest, integer_bits(summary))
    for channel in range(current.n_varying):
        line = lines.varying[channel]
        load_line(lines, line, sample, start, stop)
        store_deviations(sample, start, stop, origin_of(line, rules, lines), scale, lines.channels[channel])
        total = 0
        for value in lines.channels[channel, : stop - start]:
            total += value
        lines.channel_totals[channel] = total
    current.slope = weight_scale / scale
    return Scales(weight_scale, scale)


@step
def balance_lines(sample: Sample, size: int, rules: Rules, options: Options) -> None:
    """Divide each row's weight by its class's share in each column of labels."""
    lines = options.lines
    _summarise_lines(sample, 0, size, rules, options)
    for column in range(len(lines.class_starts) - 1):
        for line in range(lines.class_starts[column], lines.class_starts[column + 1]):
            for i in range(size):
                if lines.values[line, sample.rows[i]]:
                    sample.weights[i] /= max(lines.centres[line], 1e-100)
        mean = find_mean(sample, 0, size).weight / size
        for i in range(size):
            sample.weights[i] = max(sample.weights[i] / mean, 1e-100)  # a product of many factors could vanish
