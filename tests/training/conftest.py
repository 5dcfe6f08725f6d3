import pytest

from kinesic_training.preparing.prepare import Options, prepare


@pytest.fixture(scope="session")
def real_corpus(shared_data, tmp_path_factory):
    """Five minutes of speech with the motion that was recorded with it."""
    folder = tmp_path_factory.mktemp("real") / "corpus"
    return prepare(shared_data / "noncommercial", folder, Options({"test": ["2_scott_0_2_2"]}), lambda line: None)
