"""Drawing a sample of a log, and what becomes of its malformed rows."""

import tracemalloc
from collections import Counter
from pathlib import Path

import pytest

from oloproof import ConfigError, evaluate, load_dataset
from oloproof.evaluators import ConversationCompleted


def turn_rows(sessions, text="q"):
    for turn in range(2):
        for session in range(sessions):
            yield {"session": f"s{session}", "turn": turn, "user": f"{text}{turn}", "bot": "r"}


def chat_rows(sessions, text="q"):
    for session in range(sessions):
        yield {
            "id": f"s{session}",
            "messages": [{"user": f"{text}{n}", "bot": "r"} for n in (0, 1)],
        }


def ids(rows, format, **options):
    return [case.id for case in load_dataset(rows, format, **options)]


def judged(rows, format, **options):
    dataset = load_dataset(rows, format, skip_malformed=True, **options)
    cases = evaluate(dataset=dataset, evaluators=[ConversationCompleted()]).cases()
    return {case.id: case.judgments["conversation_completed"].passed for case in cases}


def test_a_sample_is_of_whole_conversations_whatever_the_log_s_order_and_format():
    dataset = load_dataset(turn_rows(50), "turns", sample=5)
    assert [case.input["turns"] for case in dataset] == [["q0", "q1"]] * 5
    assert dataset.notes == ("conversations not selected: 45",)
    drawn = [case.id for case in dataset]
    assert ids(reversed(list(chat_rows(50))), "chat", sample=5) == drawn[::-1]
    assert ids(chat_rows(50), "chat", sample=5, seed=1) != drawn
    assert set(ids(chat_rows(50), "chat", sample=10)) > set(drawn)
    assert len(ids(chat_rows(3), "chat", sample=5)) == 3


def test_every_conversation_is_as_likely_to_be_drawn():
    draws = Counter()
    for seed in range(200):
        draws.update(ids(chat_rows(4), "chat", sample=2, seed=seed))
    # Each is drawn 100 times on average, with a standard deviation of 7.
    assert len(draws) == 4
    assert all(75 < times < 125 for times in draws.values())


def test_a_sample_is_drawn_from_what_the_other_options_leave():
    assert set(ids(chat_rows(50), "chat", limit=4, sample=3)) < {"s0", "s1", "s2", "s3"}


def test_a_seed_without_a_sample_is_refused():
    with pytest.raises(ConfigError, match="Give its size with `sample`"):
        load_dataset(chat_rows(3), "chat", seed=1)


@pytest.mark.parametrize(("format", "rows"), [("chat", chat_rows), ("turns", turn_rows)])
def test_memory_follows_the_sample_and_not_the_log(format, rows):
    load_dataset(rows(1), format)
    tracemalloc.start()
    try:
        load_dataset(rows(200, text="q" * 20_000), format, sample=3)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < 1_500_000  # The log holds 8 MB.


def test_a_skipped_turn_makes_its_own_conversation_missing():
    rows = [*turn_rows(3), {"session": "s1", "turn": "x", "user": "q"}, {"user": "whose?"}]
    assert judged(rows, "turns") == {"s0": True, "s1": None, "s2": True, "malformed_2": None}
    assert judged(rows, "turns", sessions=["s0", "s1"]).keys() == {"s0", "s1", "malformed_2"}
    assert judged(rows, "turns", sessions="s0").keys() == {"s0", "malformed_2"}


def test_malformed_conversations_have_their_share_of_a_sample():
    rows = list(chat_rows(100))
    drawn = ids(rows, "chat", sample=20)
    broken = {row["id"] for row in rows[::2]}
    for row in rows[::2]:
        row["messages"] = "cut off"
    wanted = {name: None if name in broken else True for name in drawn}
    assert judged(rows, "chat", sample=20) == wanted
    assert set(wanted.values()) == {None, True}


def test_the_command_line_samples_and_unmaps_a_column(cli):
    rows = "".join(f"s{session},admin,Hi\n" for session in range(9))
    Path("log.csv").write_text(f"session,role,message\n{rows}")
    command = [
        "run",
        "--dataset",
        "log.csv",
        "--format",
        "turns",
        "--judge",
        "conversation_completed",
    ]
    assert 'unknown role "admin"' in cli(*command, code=2).err
    unmapped = ["--field", "role=null", "--field", "answer=null"]
    done = cli(*command, *unmapped, "--dataset-option", "sample=4")
    assert "conversations not selected: 5" in done.out
