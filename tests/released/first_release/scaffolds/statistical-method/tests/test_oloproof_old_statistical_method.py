from oloproof.testing import check_statistical_method


def test_it_covers_the_truth_as_often_as_it_claims():
    worst_errors = check_statistical_method("old_statistical_method")
    assert worst_errors["single independent binary"] <= 0.025
