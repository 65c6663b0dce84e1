from oloproof.testing import check_artifact_kind


def test_pages_are_checked_and_shown():
    (blocks,) = check_artifact_kind(
        "old_artifact_kind/v1", valid=[{"pages": ["Atlas"]}], invalid=[{"pages": "Atlas"}]
    )
    assert [(block.label, block.text) for block in blocks] == [("page 1", "Atlas")]
