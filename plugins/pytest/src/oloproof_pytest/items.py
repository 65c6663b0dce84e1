"""The test of a case and the test of a rule. Each only reads the run."""

import re
from pathlib import Path
from textwrap import indent
from typing import NamedTuple, NoReturn, Self

import pytest

from oloproof import CaseResult, ConfigError, Gate, Run, State
from oloproof.plugin import format_interval, in_words, one_line, printable, transcript

# Where a next step names a flag alone, and not in a command of `oloproof`.
_OUR_FLAGS = re.compile(r"(Give |`)--(baseline|accept)\b")


class Outcome(NamedTuple):
    run: Run
    gate: Gate | None
    """None without a policy, and where only some cases ran."""
    gate_decides: bool
    """Every rule is among the tests, so a failure that none of them minds is tolerated."""


class ProjectTest(pytest.Item):
    subject: str
    """The id of its case or its rule."""
    outcome: Outcome

    @classmethod
    def of(cls, parent: pytest.Collector, kind: str, id: str) -> Self:
        name = f"{kind}[{one_line(id)}]"
        # Left to pytest 9.2, an id with brackets is not the one that `--lf` reads back.
        test = cls.from_parent(parent, name=name, nodeid=f"{parent.nodeid}::{name}")
        test.subject = id
        return test

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


class CaseTest(ProjectTest):
    def runtest(self) -> None:
        run = self.outcome.run
        try:
            tries = [run.case(self.subject, repeat) for repeat in range(1, run.repeats + 1)]
        except ConfigError:
            pytest.skip("the run was decided before this case")
        bad = [each for each in tries if _faults(each)]
        if not bad:
            if not any(found.applicable for each in tries for found in each.judgments.values()):
                pytest.skip("no evaluator applies to it")
            return
        lines = [_finding(bad[0], criterion) for criterion in _faults(bad[0])]
        if len(tries) > 1:
            lines.append(f"{len(tries) - len(bad)} of its {len(tries)} tries passed")
        if self._is_tolerated(bad):
            pytest.xfail(one_line(f"the gate tolerates it. {lines[0]}", 200))
        lines += ["", *(_quoted(block.label, block.text) for block in transcript(bad[0]))]
        _fail(lines + ([_quoted("error", bad[0].error)] if bad[0].error else []))

    def _is_tolerated(self, bad: list[CaseResult]) -> bool:
        _, gate, gate_decides = self.outcome
        if gate is None or not gate_decides:
            return False
        faults = {criterion for each in bad for criterion in _faults(each)}
        return not any(
            decision.blocks
            and (self.subject in decision.case_ids or not decision.case_ids)
            and decision.metric.criterion in faults
            and decision.selects(bad[0].metadata)
            for decision in gate.decisions
        )


class RuleTest(ProjectTest):
    def runtest(self) -> None:
        run, gate, _ = self.outcome
        if gate is None:
            pytest.skip("only some cases ran, so no rule is decided")
        if run.status != "finished":
            _fail([f"the run did not finish: {run.stop_reason}", run.command("run --resume {run}")])
        decision = next(each for each in gate.decisions if each.rule == self.subject)
        if decision.blocks:
            metric = decision.metric
            found = format_interval(metric, decision.compares)
            if decision.counted:
                found = f"{metric.lower:.0f} {decision.counted} and {metric.n_missing} missing"
            needs = f"{metric.name}: {found}, needs to be {decision.requirement}"
            step = _OUR_FLAGS.sub(r"\1--oloproof-\2", decision.next_step or "")
            _fail([str(decision), needs, *decision.remarks, step])
        if decision.state is not State.PASS:
            pytest.xfail(one_line(f"it does not block. {decision}"))


def _faults(case: CaseResult) -> list[str]:
    """The criteria that it failed, and then those on which it has no result."""
    return [*case.failed_on, *(name for name, found in case.judgments.items() if found.missing)]


def _finding(case: CaseResult, criterion: str) -> str:
    judgment = case.judgments[criterion]
    why = (judgment.rationale or "").removeprefix(f"turn {judgment.metadata.get('turn')}, ")
    return f"{criterion}: {in_words(judgment)}{why and ': '}{one_line(why)}"


def _quoted(label: str, text: str) -> str:
    return f"{one_line(label)}\n{indent(text, '  | ', lambda _: True)}"


def _fail(lines: list[str]) -> NoReturn:
    pytest.fail(printable("\n".join(lines)), pytrace=False)
