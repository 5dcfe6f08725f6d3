import json
import subprocess
import sys
import webbrowser
from importlib import metadata
from queue import Queue
from urllib.request import ProxyHandler, build_opener

import pytest
from threaded_daemon import serving_in_thread

import kinesic
from kinesic import protocol
from kinesic_server.bench.crowd import Tally
from kinesic_server.bench.machine import daemon_process
from kinesic_server.cli import main, serve


def run(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(arguments)
    return stopped.value.code


def test_help_lists_every_command_without_loading_any():
    command = [sys.executable, "-X", "importtime", "-m", "kinesic_server.cli", "--help"]
    result = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
    assert all(name in result.stdout for name in ("demo", "serve", "bake", "bench", "pair", "train"))
    assert "numpy" not in result.stderr


@pytest.mark.parametrize(
    ("arguments", "cause"), [(["--host", "0.0.0.0"], "--token"), (["--pack", "nowhere"], "nowhere")]
)
def test_an_error_is_one_line_and_exit_code_1(arguments, cause, capsys, monkeypatch):
    monkeypatch.delenv("KINESIC_TOKEN", raising=False)
    assert run("serve", *arguments) == 1
    [line] = capsys.readouterr().err.splitlines()
    assert cause in line


def test_a_training_command_names_the_missing_extra(tmp_path, monkeypatch, capsys):
    (tmp_path / "heavy_command.py").write_text("import a_library_that_is_not_installed")
    entry = metadata.EntryPoint("train", "heavy_command:train", "kinesic.commands")
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(metadata, "entry_points", lambda group: [entry])
    assert run("train") == 1
    assert '".[train]"' in capsys.readouterr().err


def test_serve_prints_an_address_that_works():
    with daemon_process([]) as daemon, kinesic.connect(daemon.url) as client:
        assert len(client.character("guard").bake("Hello there.")) > 10


def test_demo_opens_the_browser_on_a_page_that_is_served(monkeypatch):
    pages = Queue()

    def serve_one_page(engine, settings, ready, *_):
        with serving_in_thread(engine, settings) as addresses:
            ready(addresses)
            page = pages.get(timeout=30)
            assert page == f"{addresses.http_url}/?demo"
            with build_opener(ProxyHandler({})).open(page) as response:
                assert b"<canvas" in response.read()

    monkeypatch.setattr(webbrowser, "open", pages.put)
    monkeypatch.setattr(serve, "serve_until", serve_one_page)
    assert run("demo", "--port", "0") == 0


def test_bench_reports_every_figure(capsys):
    assert run("bench", "--characters", "2", "--seconds", "1", "--transport", "zeromq", "--no-eager", "--json") == 0
    figures = json.loads(capsys.readouterr().out)
    assert figures["frames"] == 60
    assert 10 < figures["frame_kb_per_s"] < 12
    assert all(figures[key] > 0 for key in ("bake_ms_per_s", "yardstick_ms", "ready_s", "live_ms_per_s", "memory_mb"))
    assert figures["command_s"] > 0
    assert figures["other_models_ms_per_s"]["pose"] > 0
    assert list(figures["latency"]) == ["websocket", "zeromq"]
    for latency in figures["latency"].values():
        assert latency["real_time"]["median_ms"] > 90
        assert 0 < latency["ahead"]["median_ms"] <= latency["ahead"]["p99_ms"]


@pytest.mark.parametrize(("arrival_s", "on_time"), [(10.34, 3), (10.36, 2), (10.40, 1), (10.5, 0)])
def test_a_frame_is_late_250_ms_after_its_time(arrival_s, on_time):
    tally = Tally(started_at_s={"guard": 10.0})
    tally.count({"character": "guard", "index": 3, "rotations": bytes(3 * protocol.FRAME_BYTES)}, arrival_s)
    assert tally.on_time == on_time
