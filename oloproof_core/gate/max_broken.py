"""The rule `max_broken`, which is quiet on a flaky suite and names the case that broke."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from oloproof_core.analysis.bad_side import Standing
from oloproof_core.analysis.counts import as_count
from oloproof_core.analysis.estimates import Estimate
from oloproof_core.analysis.flaky import BreakTest, Tries, is_worse_overall
from oloproof_core.contracts.doubt import ERRORS_RERUN
from oloproof_core.contracts.verdict import Verdict
from oloproof_core.errors import count
from oloproof_core.gate.cases import Cases
from oloproof_core.gate.lineup import Fate
from oloproof_core.gate.metrics import Metrics
from oloproof_core.gate.rules import MaxFailures, Wary
from oloproof_core.store import columns
from oloproof_core.store.rows import read_verdicts

MOST_NAMED = 20
TOO_FEW_GUARDED = "too_few_cases_guarded"
WORSE_OVERALL = "worse_overall"


class _Case(NamedTuple):
    position: int
    tries: Tries
    """It has none now if it was removed or edited, or has not been run."""
    was_seen: bool
    """Whether any try of the baseline has a verdict."""


class MaxBroken(MaxFailures):
    compares = True
    counted = "broken"

    def estimate(self, metrics: Metrics, level: float, wary: Wary = ()) -> Estimate:
        cases = list(self._cases(metrics.cases, wary))
        test = BreakTest.for_suite(len(cases))
        found = as_count(self.spec.criterion, Counter(_standing(test, case) for case in cases))
        n_guarded = sum(test.guards(case.tries.before) for case in cases)
        remarks = [f"It guards {n_guarded} of {count(len(cases), 'case')}."]
        ids = list(columns.ids(metrics.cases.run))
        broken = [case for case in cases if test.is_broken(case.tries)]
        remarks += [f"{ids[at]} broke: it {tries}." for at, tries, _ in broken[:MOST_NAMED]]
        if len(broken) > MOST_NAMED:
            remarks.append(f"So did {len(broken) - MOST_NAMED} more.")
        tried = [case.tries for case in cases if case.tries.now]
        is_worse = is_worse_overall(tried)
        if is_worse:
            n_failed = sum(not tries.now[0] for tries in tried)
            usual = sum(tries.before.count(False) / len(tries.before) for tries in tried)
            remarks.append(
                f"{n_failed} cases failed a first try, against about {usual:.0f} before."
            )
        return found._replace(
            remarks=tuple(remarks),
            case_ids=tuple(ids[at] for at, *_ in broken),
            must_fail=WORSE_OVERALL if is_worse else None,
            cannot_pass=TOO_FEW_GUARDED if 2 * n_guarded < len(cases) else None,
        )

    def tries_due(self, cases: Cases, wary: Wary) -> dict[int, range]:
        """By position, the repeats that each suspect case is to be given next."""
        found = list(self._cases(cases, wary))
        test = BreakTest.for_suite(len(found))
        return {
            position: range(len(tries.now) + 1, len(tries.now) + 1 + test.tries_due(tries))
            for position, tries, _ in found
            if tries.now and test.tries_due(tries)
        }

    def suspects(self, cases: Cases) -> dict[int, bool]:
        """By position, for each case that was tried again, whether it failed only by chance."""
        found = list(self._cases(cases, (ERRORS_RERUN,)))
        is_worse = is_worse_overall([case.tries for case in found if case.tries.now])
        test = BreakTest.for_suite(len(found))
        retried = (case for case in found if len(case.tries.now) > cases.run.record.repeats)
        return {case.position: not is_worse and _standing(test, case) == "pass" for case in retried}

    def _cases(self, cases: Cases, wary: Wary) -> Iterator[_Case]:
        """Those that the criterion applies to, on either side."""
        criterion, baseline = self.spec.criterion, cases.baseline
        assert baseline is not None
        lineup = cases.select(self.selection())
        new, old = cases.both_sides(lineup, lambda side: side.verdicts(criterion))
        extra = cases.new.extra_verdicts(criterion)
        for at, is_paired, text, old_text in zip(
            lineup.new.tolist(), lineup.has(Fate.PAIRED), new, old, strict=True
        ):
            before = read_verdicts(old_text, baseline.record.repeats)
            now = read_verdicts(text, 0) if is_paired else ()
            if len(now) < cases.run.record.repeats:
                now = ()
            elif at in extra:
                now += read_verdicts(extra[at], 0)
            if any(verdict.applicable for verdict in before + now):
                must_apply = all(verdict.applicable for verdict in before)
                passes = (self._passes(each, must_apply, wary) for each in now)
                passed = (self._passes(each, False, ()) for each in before)
                was_seen = not all(verdict.missing for verdict in before)
                yield _Case(at, Tries(tuple(passed), tuple(passes)), was_seen)

    def _passes(self, verdict: Verdict, must_apply: bool, wary: Wary) -> bool:
        """A missing try is a failed one."""
        assert self.side is not None
        if verdict.rerun and ERRORS_RERUN in wary:
            return False
        standing = self.side.standing(verdict)
        return standing == "pass" or (standing == "n/a" and not must_apply)


def _standing(test: BreakTest, case: _Case) -> Standing:
    if test.is_broken(case.tries):
        return "fail"
    is_known = case.tries.now and (case.was_seen or case.tries.now[0])
    return "pass" if is_known and not test.tries_due(case.tries) else "missing"
