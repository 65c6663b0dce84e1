"""Peak memory of `oloproof run` on trace exports of 2,000 and of 20,000 conversations.

Run it with the Python in which Oloproof is installed. It exits with 1 if memory grows too much.
"""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

SIZES = (2_000, 20_000)
TURNS = 3
MOST_GROWTH = 1.5


def turns(conversations: int) -> Iterator[tuple[int, str, list[dict[str, str]]]]:
    """Each turn's number, session and messages. Every session is open until the export's end."""
    for turn in range(TURNS):
        for session in range(conversations):
            messages = [{"role": "system", "content": "Answer from the price list. " * 10}]
            for number in range(turn + 1):
                asked = f"What does plan {session} include in month {number}? " * 3
                answer = f"In month {number}, plan {session} includes five seats. " * 8
                messages.append({"role": "user", "content": asked})
                messages.append({"role": "assistant", "content": answer})
            yield turn * conversations + session + 1, f"session-{session}", messages


def otlp(number: int, session: str, messages: list[dict[str, str]]) -> Any:
    parts = [
        {"role": each["role"], "parts": [{"type": "text", "content": each["content"]}]}
        for each in messages
    ]
    root = {"gen_ai.operation.name": "invoke_agent", "gen_ai.conversation.id": session}
    model = {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps(parts[:-1]),
        "gen_ai.output.messages": json.dumps(parts[-1:]),
    }
    spans = []
    for name, parent, attributes in (("a", "", root), ("b", "a", model)):
        pairs = [{"key": key, "value": {"stringValue": text}} for key, text in attributes.items()]
        span = {"traceId": f"{number:032x}", "spanId": name, "parentSpanId": parent}
        times = {"startTimeUnixNano": f"{number}000000000", "endTimeUnixNano": f"{number}500000000"}
        spans.append(span | times | {"attributes": pairs})
    return {"resourceSpans": [{"scopeSpans": [{"spans": spans}]}]}


def mlflow(number: int, session: str, messages: list[dict[str, str]]) -> Any:
    root = {"Type": "AGENT", "Inputs": messages[-2]["content"], "Outputs": messages[-1]["content"]}
    model = {"Type": "CHAT_MODEL", "Inputs": {"messages": messages[:-1]}, "Outputs": messages[-1]}
    spans = []
    for name, parent, values in (("a", None, root), ("b", "a", model)):
        attributes = {f"mlflow.span{key}": json.dumps(value) for key, value in values.items()}
        start = number * 10**9
        times = {"start_time_unix_nano": start, "end_time_unix_nano": start + 10**8}
        spans.append({"span_id": name, "parent_span_id": parent, "attributes": attributes} | times)
    info = {"trace_id": f"tr-{number:032x}", "trace_metadata": {"mlflow.trace.session": session}}
    return {"info": info, "data": {"spans": spans}}


def measure(format: str, conversations: int) -> tuple[float, float]:
    """The megabytes and the seconds of CPU that a whole run takes."""
    write = {"otlp": otlp, "mlflow": mlflow}[format]
    with tempfile.TemporaryDirectory() as folder:
        with Path(folder, "export.jsonl").open("w") as file:
            for turn in turns(conversations):
                print(json.dumps(write(*turn)), file=file)
        command = [str(Path(sys.executable).with_name("oloproof")), "run", "--json"]
        command += ["--dataset", "export.jsonl", "--format", format]
        command += ["--judge", "conversation_completed"]
        with tempfile.TemporaryFile() as output:
            process = subprocess.Popen(command, cwd=folder, stdout=output)
            _, _, usage = os.wait4(process.pid, 0)
            output.seek(0)
            metric = json.load(output)["metrics"]["conversation_completed"]
    if (metric["estimate"], metric["n_observed"]) != (1, conversations):
        sys.exit(f"not every conversation passed: {metric}")
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return megabytes, usage.ru_utime + usage.ru_stime


def main() -> int:
    print("| Format | 2,000 conversations | 20,000 | Growth in memory |")
    print("| --- | --- | --- | --- |")
    growths = []
    for format in ("otlp", "mlflow"):
        small, large = (measure(format, size) for size in SIZES)
        growths.append(large[0] / small[0])
        cells = [f"{megabytes:.0f} MB, {cpu:.1f} s of CPU" for megabytes, cpu in (small, large)]
        print(f"| `{format}` | {cells[0]} | {cells[1]} | {growths[-1]:.2f} |", flush=True)
    return 0 if max(growths) <= MOST_GROWTH else 1


if __name__ == "__main__":
    sys.exit(main())
