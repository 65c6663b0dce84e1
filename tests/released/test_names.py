"""All that programs may rely on: what was released still holds, and what is new is on record."""

import json
from pathlib import Path

import pytest

HERE = Path(__file__).parent
RUN_OPTIONS = """concurrency timeout repeats retries executor judge_defaults cache max_judge_calls
    max_judge_tokens early_stop seed slices"""
MODEL_OPTIONS = "provider model base_url api_key_env temperature max_tokens settings"
CHAT_OPTIONS = "name version records system_prompt"
# What a released `**options` took. Where this lists them, it may become keyword arguments.
OPTIONS = {
    "oloproof.evaluate": RUN_OPTIONS,
    "oloproof.aevaluate": RUN_OPTIONS,
    "oloproof.evaluate_comparison": RUN_OPTIONS,
    "oloproof.aevaluate_comparison": RUN_OPTIONS,
    "oloproof.system": "name version records",
    "oloproof.evaluator": "criterion score_range categories passing reads version",
    "oloproof.evaluators.make_judge": f"{MODEL_OPTIONS} score_range passing",
    "oloproof_conversation.scripted": f"{CHAT_OPTIONS} case_system_prompt",
    "oloproof_simulator.simulated": f"{CHAT_OPTIONS} {MODEL_OPTIONS} max_turns",
}


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def signature(written):
    """From names.py's list: the positions, the keywords, each default, and the stars."""
    positions, keywords, defaults, stars = [], set(), {}, set()
    for each in written:
        name, equals, default = each.partition("=")
        if name == "/":
            keywords.clear()
        elif name.startswith("**"):
            stars.add("**")
        elif name.startswith("*"):
            stars.add("*" if name == "*" else "*args")
        else:
            defaults[name] = default if equals else None
            keywords.add(name)
            if not stars:
                positions.append(name)
    return positions, keywords, defaults, stars - {"*"}


def call_breaks(name, released, today):
    old_positions, old_keywords, old_defaults, old_stars = signature(released)
    positions, keywords, defaults, stars = signature(today)
    if positions[: len(old_positions)] != old_positions:
        yield f"its positions were {old_positions}"
    if "**" not in stars and name in OPTIONS:
        old_keywords.update(OPTIONS[name].split())
        old_stars.discard("**")
    for lost in sorted((old_keywords - keywords) | (old_stars - stars)):
        yield f"it no longer takes {lost}"
    for key, default in defaults.items():
        if key not in old_defaults and default is None:
            yield f"it now needs {key}"
        if old_defaults.get(key) not in (None, default):
            yield f"the default of {key} was {old_defaults[key]}"


def breaks(key, released, today):
    """Each way in which today's fact would break a program written against the released one."""
    kind, _, name = key.partition(" ")
    if today is None:
        yield "it is gone"
    elif kind == "call":
        yield from call_breaks(name, released, today)
    elif kind == "has":
        yield from (f"it lost {item}" for item in released if item not in today)
        if name.startswith("command"):
            yield from (f"it now needs {f}" for f in today if "required" in f and f not in released)
    elif kind == "takes":
        if len(today) < len(released):
            yield f"its arguments were {released}"
        for position, argument in enumerate(today):
            was = released[position].split()[1:] if position < len(released) else []
            if "required" in argument.split() and "required" not in was:
                yield f"it now needs {argument}"
            if set(was) - {"required"} - set(argument.split()):
                yield f"{argument} was {was}"
    elif today != released:
        yield f"it was {released}, and is {today}"


def assert_compatible(released, today):
    found = []
    for key, value in released.items():
        found += [f"{key}: {why}" for why in breaks(key, value, today.get(key))]
    assert not found, "\n".join(found)


@pytest.fixture(scope="module")
def names(spawn):
    return json.loads(spawn("python", HERE / "names.py", "--print").stdout)


def test_released_names_signatures_and_flags_still_hold(names):
    today = {}
    for facts in names.values():
        today.update(facts)
    assert_compatible(read(HERE / "first_release/names.json"), today)


def test_released_ids_prompts_and_json_keys_still_hold(spawn):
    today = json.loads(spawn("python", HERE / "behaviour.py").stdout)
    assert_compatible(read(HERE / "first_release/behaviour.json"), today)


def test_todays_names_are_on_record(names):
    recorded = {file.stem: read(file) for file in HERE.glob("names/*.json")}
    stale = [name for name in names | recorded if names.get(name) != recorded.get(name)]
    assert not stale, "If these are meant to be public, run: python tests/released/names.py"


@pytest.mark.parametrize(
    ("key", "released", "today", "is_break"),
    [
        ("call f", "a b=1", "a b=1 c=2 * d=3", False),
        ("call f", "* a", "a=1", False),
        ("call f", "a b=1", "a c=2 b=1", True),
        ("call f", "a b=1", "a b=2", True),
        ("call f", "a b=1", "a b", True),
        ("call f", "a b=1", "a * b=1", True),
        ("call f", "a", "a /", True),
        ("call f", "a", "a * b", True),
        ("call f", "a **options", "a", True),
        ("call oloproof.system", "**options", "* name=1 version=1 records=1", False),
        ("call oloproof.system", "**options", "* name=1 version=1", True),
        ("has m", "a", "a b", False),
        ("has m", "a b", "a", True),
        ("is id", "a", "b", True),
    ],
)
def test_a_break_is_told_from_an_addition(key, released, today, is_break):
    assert any(breaks(key, released.split(), today.split())) == is_break
