"""The shipped configuration, in the real HAProxy, in front of two real daemons."""

import os
import shutil
import socket
import subprocess
import sys
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from ssl import create_default_context
from urllib.error import HTTPError
from urllib.parse import urlsplit
from urllib.request import HTTPSHandler, ProxyHandler, build_opener

import pytest
from deployed import SECRET, certify, get, serve_process, until

import kinesic
from kinesic import tokens

HAPROXY = shutil.which("haproxy") or shutil.which("haproxy", path="/usr/sbin")
CONFIGURATION = Path(__file__).parents[2] / "deploy" / "haproxy.cfg"

pytestmark = pytest.mark.skipif(not HAPROXY or sys.platform != "linux", reason="needs HAProxy, on Linux")


@contextmanager
def proxy(daemon_urls, pem):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        one, two = (urlsplit(url).netloc for url in daemon_urls)
        settings = {"BIND": f"fd@{listener.fileno()}", "PEM": str(pem), "ONE": one, "TWO": two, "CONNECTIONS": "100"}
        environment = os.environ | {f"KINESIC_{name}": value for name, value in settings.items()}
        command = [HAPROXY, "-db", "-f", CONFIGURATION]
        with subprocess.Popen(command, env=environment, pass_fds=[listener.fileno()]) as process:
            try:
                yield f"wss://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                process.kill()


def connections(url):
    lines = get(url, "/metrics", Authorization=f"Bearer {SECRET}").body.decode().splitlines()
    return next(float(line.split()[1]) for line in lines if line.startswith("kinesic_connections "))


def test_a_dead_daemons_scenes_resume_on_the_other_and_stay_together(tmp_path):
    ca_file, pem = certify(tmp_path)
    with ExitStack() as stack:
        daemons = [stack.enter_context(serve_process(token=SECRET)) for _ in range(2)]
        urls = [daemon.url() for daemon in daemons]
        front = stack.enter_context(proxy(urls, pem))

        def join(path, token=SECRET):
            return stack.enter_context(kinesic.connect(f"{front}/{path}", token=token, ca_file=ca_file, timeout=60))

        def is_heard(player, path):
            """Whether a backend that connects now reaches the player's character."""
            lines = player.character("guard").lines()
            guard = join(path).character("guard", frames=False)
            guard.say("Halt!", replace=True)
            line = next(lines)
            return line.text == "Halt!" and len(list(line)) > 3 and guard.direction.style == "sad"

        # Each player's scene is also spelt in other ways, which must lead to the same daemon.
        players, homes = {}, {}
        for scene in (f"match/{number}" for number in range(8)):
            before = connections(urls[0])
            players[scene] = join(scene, tokens.issue(SECRET, scene))
            players[scene].character("guard", style="sad").bake("Hm.")
            for path in (f"{scene}/", f"/%6D{scene[1:]}"):
                join(path)
            homes[scene] = {3: 0, 0: 1}[connections(urls[0]) - before]
        doomed, spared = (next(scene for scene in homes if homes[scene] == home) for home in (0, 1))

        lost, kept = (players[scene].character("guard").speak(16_000) for scene in (doomed, spared))
        daemons[0].kill()
        with pytest.raises(kinesic.DaemonError, match="lost the daemon"):
            lost.wait(60)
        until(lambda: connections(urls[1]) == 3 * len(players))
        assert is_heard(players[doomed], doomed)
        kept.push(bytes(9600))
        kept.close()
        assert len(list(kept)) == 9

        reborn = stack.enter_context(serve_process("--port", str(urlsplit(urls[0]).port), token=SECRET)).url()
        fresh_scenes = (f"fresh{number}" for number in range(10_000))

        def takes_scenes():
            with suppress(kinesic.DaemonError), join(next(fresh_scenes)):
                return connections(reborn)

        until(takes_scenes)
        before = connections(urls[1])
        join(doomed)
        assert connections(urls[1]) > before

        browser = build_opener(ProxyHandler({}), HTTPSHandler(context=create_default_context(cafile=ca_file)))
        assert b"<canvas" in browser.open(front.replace("wss", "https")).read()
        with pytest.raises(HTTPError, match="403"):
            browser.open(f"{front.replace('wss', 'https')}/metrics")
