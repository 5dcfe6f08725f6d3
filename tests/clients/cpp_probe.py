"""Builds the C++ probe under the rules of an Unreal build: one unity file, no exceptions, no RTTI, no shadowing."""

import subprocess
from pathlib import Path

SPACE = "unreal"
CLIENT = Path(__file__).resolve().parents[2] / "unreal_client"
SOURCE = CLIENT / "Kinesic/Source"
PRIVATE = SOURCE / "Kinesic/Private"

RULES = ["-std=c++17", "-fno-exceptions", "-fno-rtti", "-Wall", "-Wextra", "-Wshadow", "-Wundef", "-Werror"]
SANITIZED = ["-g1", "-fsanitize=address,undefined,float-cast-overflow", "-fno-sanitize-recover=all"]


def compile_cpp(*arguments, compiler: str = "g++") -> None:
    result = subprocess.run([compiler, *RULES, *arguments], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr


def unity_file(path: Path, sources) -> Path:
    path.write_text("".join(f'#include "{source}"\n' for source in sorted(sources)))
    return path


def build(folder: Path, fast: bool = False) -> list[str]:
    """Leaves the core beside the probe as `core.o`, for the plugin's tests to link."""
    core = unity_file(folder / "core.cpp", (PRIVATE / "KinesicCore").glob("*.cpp"))
    options = ["-O2"] if fast else ["-Og", *SANITIZED, "-D_GLIBCXX_ASSERTIONS"]
    compile_cpp(*options, "-Wconversion", "-Wno-sign-conversion", "-c", core, "-o", folder / "core.o")
    compile_cpp(*options, f"-I{PRIVATE}", CLIENT / "Tests/Probe.cpp", folder / "core.o", "-o", folder / "probe")
    return [str(folder / "probe")]
