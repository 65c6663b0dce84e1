from oloproof.testing import check_system


def test_each_case_gets_its_own_answer():
    cases = check_system({"type": "old_system", "greeting": "Hi."}, ["One?", "Two?"])
    assert [case.output["answer"] for case in cases] == ["Hi. One?", "Hi. Two?"]
