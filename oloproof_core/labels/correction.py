"""`C.corrected`: the rate that people would give, from a judge and a random sample of labels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from oloproof_core.analysis.bounds import dirichlet_bound, rate_floor
from oloproof_core.analysis.estimates import Analysis, Estimate, Tally
from oloproof_core.analysis.measures import CORRECTED, measures
from oloproof_core.contracts.records import EvaluatorInfo
from oloproof_core.contracts.statistics import Sample
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.labels.matching import drawn_cases, first_repeats, labelled_cases
from oloproof_core.store.rows import read_verdicts
from oloproof_core.store.stored_run import StoredRun

FEW = 5  # With fewer labels of one kind than this, strata are too bold on that side.


class Stratum(NamedTuple):
    """The cases with one verdict, and how people labelled those of them that were drawn."""

    cases: int
    passes: int
    fails: int


def corrected_estimate(
    run: StoredRun, info: EvaluatorInfo, analysis: Analysis, use_judge: bool
) -> Estimate | None:
    """None where the run has no labels. Without `use_judge`, the exact rate of the labels alone."""
    labelled = labelled_cases(run, info)
    if not labelled:
        return None
    cases = first_repeats(run, info.criterion)
    drawn = drawn_cases(run, cases, labelled)
    human = {id: info.scale.passes(x.value) for id, x in labelled.items() if x.value is not None}
    verdicts = ((case.group_id, Verdict(human.get(case.id), human.get(case.id))) for case in drawn)
    tally: Tally = Counter((group, (verdict,), None) for group, verdict in verdicts)
    measure = replace(measures(info, 1)[0], name=f"{info.criterion}.{CORRECTED}")
    of_labels = analysis.estimate(measure, tally)
    alone = of_labels.metric
    whole = len(drawn) == len(cases)
    if analysis.stopped_early and not whole:  # Its limits hold for a prefix, not a draw from one.
        alone, use_judge = replace(alone, exact=False), False
    if not use_judge or analysis.grouped or whole or alone.estimate is None:
        note = ", ".join(filter(None, ["from the labels alone", alone.note]))
        return of_labels._replace(metric=replace(alone, note=note))

    ran = [case for case in cases if not case.failed_to_run]
    verdict_of = {case.id: read_verdicts(case.verdicts)[0].passed for case in ran}
    labels = Counter((verdict_of[c.id], human.get(c.id)) for c in drawn if c.id in verdict_of)

    def strata(as_pass: set[bool | None], as_fail: set[bool | None]) -> list[Stratum]:
        return [
            Stratum(n, sum(labels[s, x] for x in as_pass), sum(labels[s, x] for x in as_fail))
            for s, n in Counter(verdict_of.values()).items()
        ]

    # A case that was drawn but not labelled, or that has no output, counts against each limit.
    unrun, level = len(cases) - len(ran), analysis.level
    observed = strata({True}, {False})
    return Estimate(
        replace(
            alone,
            estimate=sum(s.cases * _share(s) for s in observed) / len(ran),
            lower=stratified_floor(strata({True}, {False, None}), level, unrun),
            upper=1 - stratified_floor(strata({False}, {True, None}), level, unrun),
            n_missing=labels.total() - alone.n_observed + unrun,
            method="stratified",
            exact=False,
            note=f"from {alone.n_observed} labels and the judge's verdicts on {len(ran)} cases",
        )
    )


def _share(stratum: Stratum) -> float:
    return (
        stratum.passes / (stratum.passes + stratum.fails) if stratum.passes + stratum.fails else 0.5
    )


def stratified_floor(strata: Sequence[Stratum], level: float, known_fails: int = 0) -> float:
    """The lower limit: each stratum's doubt, and that about their shares, added in squares."""
    rows = [(_share(s), s.cases, rate_floor(s.passes, s.fails, level)) for s in strata]
    rows = sorted([*rows, (0.0, known_fails, 0.0)] if known_fails else rows)
    means, counts, _ = zip(*rows, strict=True)
    mix = Sample(values=means, counts=counts, sizes=(1,) * len(rows), low=means[0], high=means[-1])
    doubts = [cases / mix.n * (mean - floor) for mean, cases, floor in rows]
    if mix.low < mix.high:
        doubts.append(mix.mean - dirichlet_bound(mix, level).lower)
    floor = max(0.0, mix.mean - math.hypot(*doubts))
    passes, fails = sum(s.passes for s in strata), sum(s.fails for s in strata)
    return min(floor, rate_floor(passes, fails, level)) if passes < FEW else floor
