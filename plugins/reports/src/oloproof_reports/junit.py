"""JUnit XML, which fails exactly when the release is blocked.

All text passes through `printable`, which spells out every character that XML forbids.
"""

from io import BytesIO

from junitparser import Failure, JUnitXml, Skipped, TestCase, TestSuite

from oloproof import Comparison, Decision, Run, State
from oloproof.plugin import format_interval, printable
from oloproof_reports.exact import counts, finding
from oloproof_reports.plain_words import PlainWords
from oloproof_reports.summary import Summary, SummaryReporter


class JUnit(SummaryReporter):
    """A test case for each rule. One that does not pass fails if it blocks, else is skipped.

    Args:
        include_text: Has no effect, since the file holds nothing that users or judges wrote.
        slices: Metadata keys to give metrics by, in place of the run's own.

    Example:
        >>> load_run("latest").report("junit", out="report.xml")
    """

    def render(self, result: Run | Comparison) -> str:
        """The XML document."""
        summary = self.summary(result, guess_slices=False)
        suite = TestSuite(printable(f"oloproof: {summary.title}"))
        for name, value in _properties(summary).items():
            suite.add_property(printable(name), value)
        suite.add_testcases(_tests(summary))

        document = JUnitXml()
        document.add_testsuite(suite)
        document.update_statistics()  # type: ignore[no-untyped-call]
        file = BytesIO()
        document.write(file, pretty=True)
        return file.getvalue().decode()


def _properties(summary: Summary) -> dict[str, str]:
    """The runs' ids, and every metric of the whole and of each slice."""
    metrics = dict(summary.metrics)
    for key, by_name in summary.slices.items():
        for name, by_value in by_name.items():
            for value, metric in by_value.items():
                metrics[f"{name}, {key}={value}"] = metric

    properties = {side: run.id for side, run in summary.runs.items()}
    for name, metric in metrics.items():
        properties[name] = f"{format_interval(metric, summary.compares)}; {counts(metric)}"
    return properties


def _tests(summary: Summary) -> list[TestCase]:
    tests = []
    if summary.gate is not None:
        tests += [_rule_test(decision, PlainWords(summary)) for decision in summary.gate.decisions]
    if summary.unfinished:
        tests.append(_unmet_test("the run finished", Failure, "UNFINISHED", summary.unfinished))
    elif summary.gate is None:
        advice = [summary.verdict.detail]
        tests.append(_unmet_test("a policy decided", Skipped, "NO_POLICY", advice))
    return tests


def _rule_test(decision: Decision, words: PlainWords) -> TestCase:
    reasons = ", ".join(decision.reasons)
    headline = f"{decision.state} ({reasons}): {decision.metric.name} {finding(decision)}"
    lines = [headline, counts(decision.metric), words.explain(decision)]
    if decision.next_step:
        lines.append(decision.next_step)
    if decision.state is not State.PASS:
        result = Failure if decision.blocks else Skipped
        return _unmet_test(decision.rule, result, str(decision.state), lines)
    test = TestCase(printable(decision.rule), "oloproof")
    test.system_out = printable("\n".join(lines))
    return test


def _unmet_test(
    name: str, result: type[Failure | Skipped], kind: str, lines: list[str]
) -> TestCase:
    """A test case that failed or was skipped. The first line is its message."""
    outcome = result(printable(lines[0]), kind)
    outcome.text = printable("\n".join(lines))
    test = TestCase(printable(name), "oloproof")
    test.result = [outcome]
    return test
