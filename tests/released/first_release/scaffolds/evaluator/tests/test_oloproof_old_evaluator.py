from oloproof.testing import check_evaluator


def test_a_short_output_passes_and_a_long_one_fails():
    cases = [
        {"input": "Is it open?", "output": "Yes, until six."},
        {"input": "Is it open?", "output": "It is open today until six."},
    ]
    judgments = check_evaluator({"type": "old_evaluator", "limit": 3}, cases)
    assert [judgment.passed for judgment in judgments] == [True, False]
