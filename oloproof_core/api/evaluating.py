"""`evaluate` and `evaluate_comparison`, and their async forms.

Each checks its arguments in the caller's thread, and only then starts the work.
"""

from collections.abc import Mapping, Sequence
from typing import Any

from oloproof_core.api.comparison import Comparison
from oloproof_core.api.run import Run
from oloproof_core.api.starting import start_comparison, start_run, start_variants
from oloproof_core.api.variants import Variants
from oloproof_core.running.threads import run_blocking
from oloproof_core.store.store import StorePath


def evaluate(
    *,
    system: Any = None,
    dataset: Any,
    evaluators: Sequence[Any],
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    concurrency: int | Mapping[str, int] = 8,
    timeout: float | None = None,
    repeats: int = 1,
    retries: int = 3,
    executor: Any = None,
    judge_defaults: Mapping[str, Any] | None = None,
    cache: bool = True,
    max_judge_calls: int | None = None,
    max_judge_tokens: int | None = None,
    early_stop: bool = False,
    seed: int = 0,
    slices: Sequence[str] = (),
    prices: Mapping[str, Mapping[str, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Run:
    """Run a system on a dataset, judge each case, store it all, and gate it by a policy.

    If the run has to stop, as on a refused key, it is returned as unfinished, with exit code 5
    and a `stop_reason`.

    Args:
        system: A function of a case's input, a `System`, or its form in oloproof.yaml. Without
            one, the dataset's recorded outputs are judged.
        dataset: A path, a list of rows, the result of `load_dataset`, or a stored run.
        evaluators: Functions of a case, `Evaluator`s, or their forms in oloproof.yaml.
        policy: The path of a policy, or its keys as a dict. Without one, nothing is decided.
        resume: A stored run to go on with, by its id.
        store: The store's folder. By default, `.oloproof`.
        concurrency: Cases at once: one number, or `{"system": 8, "judge": 4}`.
        timeout: Seconds that the system may take over a case, and a judge over a call.
        repeats: How often each case is run.
        retries: How often a case is tried again after its system raises `TransientError`.
        executor: Where the system runs, such as "dask". By default, in this process.
        judge_defaults: The provider, model and settings of judges that do not give their own.
        cache: Whether a judge's earlier reply to the very same request is used again.
        max_judge_calls: Stop, ready to resume, after this many calls to judges.
        max_judge_tokens: Stop, ready to resume, once judges have used this many tokens.
        early_stop: Shuffle the cases, and stop as soon as the gate is decided.
        seed: Shuffles the cases for `early_stop`.
        slices: Metadata keys by which metrics are also shown.
        prices: By model, `{"input": 2, "output": 8}` in US dollars for a million tokens.
        tags: Keys and values to find the run by. The git commit and branch are added.

    Example:
        run = evaluate(
            system=bot, dataset="cases.jsonl", evaluators=[ExactMatch()], policy="release.yaml"
        )
        sys.exit(run.exit_code)
    """
    return run_blocking(start_run(**locals()))


async def aevaluate(
    *,
    system: Any = None,
    dataset: Any,
    evaluators: Sequence[Any],
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    concurrency: int | Mapping[str, int] = 8,
    timeout: float | None = None,
    repeats: int = 1,
    retries: int = 3,
    executor: Any = None,
    judge_defaults: Mapping[str, Any] | None = None,
    cache: bool = True,
    max_judge_calls: int | None = None,
    max_judge_tokens: int | None = None,
    early_stop: bool = False,
    seed: int = 0,
    slices: Sequence[str] = (),
    prices: Mapping[str, Mapping[str, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Run:
    """`evaluate`, on the caller's event loop.

    Args:
        The same as for `evaluate`.

    Example:
        run = await aevaluate(system=bot, dataset="cases.jsonl", evaluators=[ExactMatch()])
    """
    return await start_run(**locals())


def evaluate_comparison(
    *,
    candidate: Any,
    baseline: Any,
    dataset: Any = None,
    evaluators: Sequence[Any] = (),
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    concurrency: int | Mapping[str, int] = 8,
    timeout: float | None = None,
    repeats: int = 1,
    retries: int = 3,
    executor: Any = None,
    judge_defaults: Mapping[str, Any] | None = None,
    cache: bool = True,
    max_judge_calls: int | None = None,
    max_judge_tokens: int | None = None,
    early_stop: bool = False,
    seed: int = 0,
    slices: Sequence[str] = (),
    prices: Mapping[str, Mapping[str, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Comparison:
    """Run two systems on the same cases, and gate the candidate against the baseline.

    Args:
        candidate: The system that may ship; or a run, or what `load_run` takes. With None, the
            dataset's recorded outputs are the candidate's.
        baseline: The system or the run to hold it against. A run that lacks some of `evaluators`
            is judged again, as a new run, if it has its outputs.
        resume: A stored run of the candidate to go on with.
        dataset: As for `evaluate`. By default, the cases of the side that is a stored run.

        The others are the same as for `evaluate`, but `early_stop` is refused.

    Example:
        comparison = evaluate_comparison(
            candidate=new_bot, baseline=old_bot, dataset="cases.jsonl", evaluators=[ExactMatch()]
        )
        print(comparison.differences["exact_match"].lower)
    """
    return run_blocking(start_comparison(**locals()))


async def aevaluate_comparison(
    *,
    candidate: Any,
    baseline: Any,
    dataset: Any = None,
    evaluators: Sequence[Any] = (),
    policy: Any = None,
    resume: str | None = None,
    store: StorePath = None,
    concurrency: int | Mapping[str, int] = 8,
    timeout: float | None = None,
    repeats: int = 1,
    retries: int = 3,
    executor: Any = None,
    judge_defaults: Mapping[str, Any] | None = None,
    cache: bool = True,
    max_judge_calls: int | None = None,
    max_judge_tokens: int | None = None,
    early_stop: bool = False,
    seed: int = 0,
    slices: Sequence[str] = (),
    prices: Mapping[str, Mapping[str, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Comparison:
    """`evaluate_comparison`, on the caller's event loop.

    Args:
        The same as for `evaluate_comparison`.

    Example:
        comparison = await aevaluate_comparison(candidate=bot, baseline="latest", evaluators=checks)
    """
    return await start_comparison(**locals())


def evaluate_variants(
    *,
    candidates: Mapping[str, Any],
    baseline: Any,
    dataset: Any = None,
    evaluators: Sequence[Any] = (),
    policy: Any = None,
    store: StorePath = None,
    concurrency: int | Mapping[str, int] = 8,
    timeout: float | None = None,
    repeats: int = 1,
    retries: int = 3,
    executor: Any = None,
    judge_defaults: Mapping[str, Any] | None = None,
    cache: bool = True,
    max_judge_calls: int | None = None,
    max_judge_tokens: int | None = None,
    slices: Sequence[str] = (),
    prices: Mapping[str, Mapping[str, float]] | None = None,
    tags: Mapping[str, str] | None = None,
) -> Variants:
    """Compare several prompts or models with one baseline, and say which of them may ship.

    They share the chance of a false PASS, so each interval is wider than it would be alone.

    Args:
        candidates: By name, each system or run.
        baseline: The name of one of them, or another system or run.

        The others are the same as for `evaluate_comparison`.

    Example:
        variants = evaluate_variants(
            candidates={"short": short_bot, "warm": warm_bot},
            baseline=bot,
            dataset="cases.jsonl",
            evaluators=[ExactMatch()],
            policy="release.yaml",
        )
        print(variants.allowed)
    """
    return run_blocking(start_variants(**locals()))
