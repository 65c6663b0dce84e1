import json
import socket
import threading
from contextlib import suppress

import pytest

from oloproof import evaluate
from oloproof.evaluators import RubricJudge


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    for name in ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY", "OPENAI_BASE_URL"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.lower(), raising=False)


@pytest.fixture
def completion():
    """A chat completion's body, by default a pass."""

    def make(content='{"rationale": "ok", "pass": true}', finish="stop", tokens=9, **message):
        choice = {"message": {"content": content, **message}, "finish_reason": finish}
        return {"choices": [choice], "usage": {"prompt_tokens": tokens, "completion_tokens": 3}}

    return make


@pytest.fixture
def judge():
    """`judge(url, answers)` judges recorded answers, or that many. The criterion is "good"."""

    def run(url, answers=1, provider=None, concurrency=1, resume=None, **options):
        answers = [f"answer {n}" for n in range(answers)] if isinstance(answers, int) else answers
        evaluator = RubricJudge(
            criterion="good",
            provider={"type": "openai_compatible", **(provider or {})},
            model="tiny",
            base_url=url,
            rubric_text="It helps.",
            **options,
        )
        rows = [{"input": "question", "output": answer} for answer in answers]
        return evaluate(
            dataset=rows, evaluators=[evaluator], concurrency=concurrency, resume=resume
        )

    return run


@pytest.fixture
def judgment(judge, serve):
    """`judgment(reply)` is what one case comes to when the server always sends `reply`."""

    def run(reply, answer="an answer", **options):
        (case,) = judge(serve(lambda _: reply).url, [answer], **options).cases()
        return case.judgments["good"]

    return run


@pytest.fixture
def closed_port():
    """Bound, so that nothing else can take it, and not listening."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


@pytest.fixture
def raw_server():
    """`raw_server(chunks)` answers one request with those bytes, and holds the connection open."""
    over = threading.Event()

    def answer(listener, chunks):
        with suppress(OSError), listener, listener.accept()[0] as connection:
            listener.close()
            connection.recv(2**16)
            for chunk in chunks:
                connection.sendall(chunk)
            over.wait()

    def start(chunks):
        listener = socket.create_server(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        threading.Thread(target=answer, args=[listener, chunks], daemon=True).start()
        return url

    yield start
    over.set()


@pytest.fixture
def everything_kept(capfd, caplog, on_disk):
    """All that a run stored, printed or logged, as text."""
    caplog.set_level("INFO")

    def read(run):
        shown = [*capfd.readouterr(), caplog.text, json.dumps(run.to_dict()), repr(run.cases())]
        return on_disk().decode("latin-1") + "".join(shown)

    return read
