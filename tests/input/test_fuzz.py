import re


def test_a_mutated_file_is_used_or_refused_clearly_and_cheaply(python, tmp_path):
    done = python("-m", "fuzzing", tmp_path, 20, 0)
    assert done.returncode == 0, done.stdout + done.stderr
    used, refused = map(int, re.search(r"(\d+) used, (\d+) refused", done.stdout).groups())
    assert min(used, refused) > 100
