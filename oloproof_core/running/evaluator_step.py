"""Judging one case by one evaluator. Whatever its code does, this ends in a judgment or a stop."""

import math
from dataclasses import replace
from typing import Any

from oloproof_core.contracts.case import CaseContext, Judgment
from oloproof_core.contracts.evaluator import Evaluator
from oloproof_core.contracts.scale import PREFERENCE, is_number
from oloproof_core.errors import CaseError, describe
from oloproof_core.running.current import ATTEMPT, Attempt
from oloproof_core.running.failures import explain_failure
from oloproof_core.running.session import add_note, session
from oloproof_core.running.threads import call, within
from oloproof_core.store.rows import StoredCase, StoredJudgment

_OUR_CHECKS = "oloproof_core.builtin.checks"


async def run_evaluator(evaluator: Evaluator, case: StoredCase) -> StoredJudgment:
    if case.error:
        return StoredJudgment.of(Judgment(missing=case.error.partition("\n")[0]))
    context = case.pair_context() if evaluator.scale == PREFERENCE else case.context()
    ATTEMPT.set(Attempt(context))
    judgment = await judge_case(evaluator, context)
    try:
        for part in judgment.parts:
            _check_part(part)
        earlier = case.judgments.get(evaluator.criterion)
        if earlier and evaluator.parts:
            judgment = _keeping_what_was_known(earlier.read(), judgment)
        return StoredJudgment.of(judgment)
    except CaseError as error:
        return StoredJudgment.of(Judgment(missing=str(error)))
    except Exception as error:  # Nothing has checked the types of a Judgment's fields.
        return StoredJudgment.of(Judgment(missing=f"the judgment is malformed: {describe(error)}"))


async def judge_case(evaluator: Evaluator, case: CaseContext) -> Judgment:
    """Apply an evaluator as a run does: under the timeout, and checked against its scale.

    If the evaluator fails, the judgment is missing. This is for evaluators that wrap others.

    Args:
        evaluator: One that has been prepared.
        case: What it is to see.

    Example:
        async def evaluate(self, case: CaseContext) -> Judgment:
            return await judge_case(self.inner, replace(case, output=case.output["draft"]))
    """
    timeout = None if evaluator.uses_model else session().settings.timeout
    try:
        for kind in evaluator.requires:
            if kind not in case.artifacts:
                raise CaseError(f"no {kind} was recorded for this case")
        evaluate: Any = evaluator.evaluate
        # Our own checks never wait, so they need no task of their own that could be left behind.
        if getattr(evaluate, "__module__", None) == _OUR_CHECKS:
            found = await evaluate(case)
        else:
            found = await within(timeout, "the evaluator", call(evaluate, case))
        return _on_scale(evaluator, found if isinstance(found, Judgment) else Judgment(found))
    except BaseException as raised:
        cause, trace = explain_failure(raised, "the evaluator")
        return Judgment(missing=cause, metadata={"traceback": trace} if trace else {})


def _on_scale(evaluator: Evaluator, judgment: Judgment) -> Judgment:
    if judgment.missing or not judgment.applicable:
        return replace(judgment, value=None, passed=None)
    scale = evaluator.scale
    if judgment.value is None:
        raise CaseError(f"the evaluator returned None, not {scale}")
    try:
        value = scale.check(judgment.value)
    except CaseError as error:
        # A model that answers off its scale has slipped. Code that does so disproves the range.
        is_score = is_number(judgment.value) and not math.isnan(float(judgment.value))
        disproves = is_score and scale.score_range is not None and not evaluator.uses_model
        if scale.pass_fail and not evaluator.uses_model:
            add_note(
                f"{evaluator.criterion} must return True, False or Judgment(value, rationale). For "
                "scores or categories, give it a `scale`, or `score_range` or `categories`"
            )
        return Judgment(missing=str(error), out_of_range=disproves)
    passed = scale.passes(value)
    if judgment.value is value and judgment.passed is passed:  # A copy takes longer than a check.
        return judgment
    return replace(judgment, value=value, passed=passed)


def _check_part(part: Any) -> None:
    is_share = is_number(part) and 0 <= part <= 1
    if not is_share and part not in (True, False, None, "n/a"):
        raise CaseError(
            'the judgment\'s parts must each be True, False, a number from 0 to 1, None or "n/a"'
        )


def _keeping_what_was_known(earlier: Judgment, new: Judgment) -> Judgment:
    """On resuming, only missing parts get a second try. Otherwise a fail could be rolled again."""
    if not earlier.parts:
        return new
    if len(new.parts) != len(earlier.parts):
        return earlier
    pairs = zip(earlier.parts, new.parts, strict=True)
    parts = tuple(fresh if known is None else known for known, fresh in pairs)
    if parts == tuple(new.parts):
        return new
    filled_in = [number for number in new.errored_parts if earlier.parts[number - 1] is None]
    merged = replace(earlier, parts=parts, errored_parts=(*earlier.errored_parts, *filled_in))
    if earlier.value is not None or isinstance(new.value, float):
        return merged
    if False in parts:
        why = f"part {parts.index(False) + 1} failed when the run was resumed"
        errored = parts.count(False) == len(merged.errored_parts)
        return replace(
            merged, value=False, passed=False, missing=None, rationale=why, errored=errored
        )
    if None in parts:
        return merged
    return Judgment(True, parts=parts, passed=True, matched=new.matched, cut_short=new.cut_short)
