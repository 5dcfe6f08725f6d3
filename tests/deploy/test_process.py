"""The real process, with real signals and a real cap on its memory."""

import io
import signal
import sys

import numpy as np
import psutil
import pytest
import soundfile
from deployed import SECRET, get, serve_process, until
from websockets.sync.client import connect

import kinesic
from kinesic import protocol, tokens


@pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_lets_the_line_finish(number):
    with serve_process() as daemon, kinesic.connect(url := daemon.url()) as client:
        guard = client.character("guard")
        line = guard.speak(16_000)
        line.push(bytes(6400))
        next(iter(line))
        daemon.send_signal(number)
        until(lambda: get(url, "/readyz").status == 503)
        assert get(url, "/healthz").status == 200
        with pytest.raises(kinesic.DaemonError, match="stopping"):
            guard.say("Too late.")
        with pytest.raises(kinesic.DaemonError, match="503"):
            kinesic.connect(url)
        if number == signal.SIGINT:
            line.push(bytes(6400))
            line.close()
            assert line.wait(60) == 0.4
        else:
            daemon.send_signal(number)  # The second does not wait.
        assert daemon.wait(60 if number == signal.SIGINT else 9) == 0
        assert "Traceback" not in daemon.stderr.read()


def silent_flac(minutes, sample_rate):
    file = io.BytesIO()
    with soundfile.SoundFile(file, "w", sample_rate, 1, format="FLAC", compression_level=0) as sound:
        for _ in range(minutes):
            sound.write(np.zeros(60 * sample_rate, np.int16))
    return file.getvalue()


@pytest.mark.skipif(sys.platform != "linux", reason="caps memory as Linux does")
def test_a_player_past_each_limit_is_refused_within_caps_on_memory_and_time():
    with serve_process(token=SECRET) as daemon, connect(f"{daemon.url()}/s", proxy=None) as socket:
        process = psutil.Process(daemon.pid)
        process.rlimit(psutil.RLIMIT_DATA, (process.memory_info().data + (300 << 20),) * 2)
        process.rlimit(psutil.RLIMIT_CPU, (round(sum(process.cpu_times()[:2])) + 10,) * 2)

        def refusal(*items):
            for item in items:
                socket.send(protocol.join_items([protocol.pack_item({"character": "c", "line": "l", **item})]))
            while True:
                for item in protocol.unpack_message(socket.recv()):
                    if item["type"] == "error":
                        assert item["code"] in ("limit", "input")
                        return item["message"]

        hello = {"type": "hello", "version": 1, "token": tokens.issue(SECRET, "s")}
        assert "limit of 2000 characters" in refusal(hello, {"type": "character"}, {"type": "say", "text": "a " * 1001})
        assert "131072 arrays and maps" in refusal({"type": "say", "words": [[]] * 2_000_000})
        assert "words.0" in refusal({"type": "say", "words": [0] * 2_000_000})
        assert "1024 banned" in refusal({"type": "direct", "direction": {"banned": [0] * 2_000_000}})
        assert "128 MB" in refusal({"type": "say", "audio_bytes": 200 << 20})
        # 280 MB once decoded, and 560 MB on the way there.
        bomb = silent_flac(3, 384_000)
        pieces = [{"type": "audio", "data": bomb[at : at + 65536]} for at in range(0, len(bomb), 65536)]
        assert "limit of 0.25 minutes" in refusal({"type": "say", "audio_bytes": len(bomb)}, *pieces)
        endless = [{"type": "audio", "data": bytes(65536)}] * 90
        live = {"type": "speak", "sample_rate": 48_000, "encoding": "mulaw"}
        assert "limit of 2 minutes" in refusal(live, *endless)
        assert "100 characters" in refusal(*({"type": "character", "character": str(n)} for n in range(100)))
        assert daemon.poll() is None
