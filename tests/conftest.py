from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared_data():
    """Mocap, speech and avatars that live beside the checkout, since they may not be redistributed with it."""
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the sample data in ../shared/data")
    return folder
