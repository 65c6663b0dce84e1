"""Fixtures that the core's tests and every plugin's share."""

import gc
import json
import os
import random
import secrets
import shutil
import subprocess
import sys
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

ROOT = Path(__file__).parent
SLOW_FIXTURES = {"browser", "new_environment", "real_path", "shared", "spawn", "start"}

collect_ignore = ["tests/released/scaffold"]

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")

# Or else each process that imports NumPy starts a thread for each core, and they spin.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

# The agent frameworks would otherwise upload traces to the account of whoever runs the tests.
os.environ["LANGSMITH_TRACING"] = os.environ["LANGCHAIN_TRACING_V2"] = "false"
os.environ["OPENAI_AGENTS_DISABLE_TRACING"] = "true"


@pytest.hookimpl(wrapper=True)
def pytest_runtest_protocol(item):
    """Give a test the same ids each time, with no digit or vowel that it could take for its own."""
    chance = random.Random(item.nodeid)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(secrets, "token_hex", lambda n=32: "".join(chance.choices("bcdf", k=2 * n)))
        return (yield)


@pytest.hookimpl(wrapper=True, optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than the cores, since workers often wait for the disk, a timeout or a download."""
    return (yield) + 1


def pytest_itemcollected(item):
    is_property = hasattr(item.obj, "hypothesis")
    if is_property or SLOW_FIXTURES.intersection(item.fixturenames):
        item.add_marker("slow")


@pytest.fixture(autouse=True, scope="module")
def small_heap():
    """A walk over every imported library can stall a test for longer than its `timeout`."""
    gc.collect()
    gc.freeze()


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    """Each test works in a folder of its own, and forgets the modules that it wrote there."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", list(sys.path))
    before = set(sys.modules)
    yield
    for name in set(sys.modules) - before:
        file = getattr(sys.modules.get(name), "__dict__", {}).get("__file__")
        if str(file).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture(scope="session")
def repo():
    return ROOT


@pytest.fixture(scope="session")
def shared():
    """The folder of outside data, which is not part of the project."""
    folder = ROOT.parent / "shared"
    if not (folder / "data").is_dir():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs the data in ../shared")
    return folder


@pytest.fixture(scope="module")
def browser():
    """Not for the session: Playwright keeps an event loop running in this thread."""
    from playwright.sync_api import sync_playwright

    chromium = shutil.which("chromium")
    if chromium is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("needs chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def cli(capsys):
    """`cli("run", "--json", code=3)` runs a command in this process and checks its exit code."""
    from oloproof_core.cli.main import main

    def run(*args, code=0):
        capsys.readouterr()
        with pytest.raises(SystemExit) as stopped:
            main([str(arg) for arg in args])
        out, err = capsys.readouterr()
        found = stopped.value.code
        assert found in (code if isinstance(code, tuple) else [code]), out + err
        return SimpleNamespace(out=out, err=err, code=found, json=lambda: json.loads(out))

    return run


@pytest.fixture(scope="session")
def on_disk():
    """`on_disk()` is the bytes of every file in the store, or in the folder that is given."""

    def read(folder=".oloproof"):
        files = [path for path in Path(folder).rglob("*") if path.is_file()]
        assert files, "with no file to search, nothing would ever be found"
        return b"".join(path.read_bytes() for path in files)

    return read


@pytest.fixture(scope="session")
def spawn():
    """`spawn("oloproof", "runs")` or `spawn("python", ...)`: a real process, run to its end."""

    def run(program, *args, code=0, env=None, **options):
        command = [str(Path(sys.executable).with_name(program)), *map(str, args)]
        options = {"capture_output": True, "encoding": "utf-8", "errors": "replace"} | options
        done = subprocess.run(command, env=os.environ | (env or {}), **options)
        assert done.returncode == code, f"{done.stdout}{done.stderr}"
        return done

    return run


@pytest.fixture
def serve():
    """`serve(respond)` starts an HTTP server on loopback, with `.url` and `.requests`.

    `respond(request)` sees `.path`, `.headers`, `.body` and `.json`. It returns a body, or
    (status, body), or (status, body, headers), or None to drop the connection. A body is bytes,
    JSON data, or an iterator of bytes to send as they come. `serve(respond, tls=CONTEXT)` is HTTPS.
    """
    servers = []

    def start(respond, tls=None):
        requests = []

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def do_POST(self):
                sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                request = SimpleNamespace(path=self.path, headers=self.headers, body=sent)
                is_form = "urlencoded" in self.headers.get("Content-Type", "")
                request.json = json.loads(sent) if sent and not is_form else None
                requests.append(request)
                if (reply := respond(request)) is None:
                    self.close_connection = True
                    return
                status, body, *headers = reply if isinstance(reply, tuple) else (200, reply)
                if isinstance(body, Iterator):
                    pieces, framing = body, {"Connection": "close"}
                else:
                    body = body if isinstance(body, bytes) else json.dumps(body).encode()
                    pieces, framing = [body], {"Content-Length": len(body)}
                self.send_response(status)
                for header in (framing | dict(*headers)).items():
                    self.send_header(*header)
                self.end_headers()
                self.wfile.writelines(pieces)

            do_GET = do_PUT = do_POST

            def log_message(self, *_):
                pass

        class Server(ThreadingHTTPServer):
            request_queue_size = 128

        server = Server(("127.0.0.1", 0), Handler)
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        servers.append(server)
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        url = f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}"
        return SimpleNamespace(url=url, requests=requests)

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()
