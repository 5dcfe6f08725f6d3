import json
from pathlib import Path

import pytest

from kinesic_server.viewer import asset

LOCK = Path(__file__).parents[2] / "viewer_build" / "package-lock.json"


@pytest.mark.parametrize("path", ["", "/vendor", "/missing.js", "/../__init__.py", "/ui/../main.js", "/ui\\dom.js"])
def test_only_the_viewers_own_files_are_served(path):
    assert asset(path) is None


def test_every_library_is_pinned_by_its_hash_and_ships_with_its_licence():
    packages = json.loads(LOCK.read_bytes())["packages"]
    own = packages.pop("")
    assert all("integrity" in package and "resolved" not in package for package in packages.values())
    notices = asset("/vendor/NOTICES.txt")[0].decode()
    assert all(f"{name} {version}\n" in notices for name, version in own["dependencies"].items())
