"""The Unreal plugin, built and run against the stand-in engine in unreal_client/Tests."""

import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from cpp_probe import CLIENT, PRIVATE, SANITIZED, SOURCE, compile_cpp, unity_file
from probe_rigs import pose_of

import kinesic
from kinesic.clip import Clip
from kinesic.timing import Cue, Word

DESCRIPTOR = json.loads((CLIENT / "Kinesic/Kinesic.uplugin").read_text())
MODULES = {module["Name"]: module["Type"] for module in DESCRIPTOR["Modules"]}
REFLECTED = [path for path in SOURCE.rglob("*.h") if "GENERATED_BODY" in path.read_text()]
DAEMON = shutil.which("kinesic", path=Path(sys.executable).parent)
EDITOR = ["-DWITH_EDITORONLY_DATA=1", "-DPLATFORM_DESKTOP=1"]
ANDROID = ["-DWITH_EDITORONLY_DATA=0", "-DPLATFORM_DESKTOP=0"]


def sources_of(module):
    return sorted((SOURCE / module / "Private").glob("*.cpp"))


@pytest.fixture(scope="module")
def engine_folder(tmp_path_factory):
    """A folder of headers for each of the engine's modules, and what Unreal's header tool would generate."""
    folder = tmp_path_factory.mktemp("unreal")
    for path in (CLIENT / "Tests/Engine").glob("*.txt"):
        _, *parts = re.split(r"^//= (\S+) (\S+)$", path.read_text(), flags=re.MULTILINE)
        for module, name, text in zip(parts[::3], parts[1::3], parts[2::3], strict=True):
            (header := folder / module / name).parent.mkdir(parents=True, exist_ok=True)
            header.write_text('#pragma once\n#include "CoreMinimal.h"' + text)
    for path in REFLECTED:
        [base] = re.findall(r"^(?:class|struct) .* : public (\w+)(?:,|$)", path.read_text(), re.MULTILINE)
        body = f"#undef GENERATED_BODY\n#define GENERATED_BODY() using Super = {base};\n"
        (folder / f"{path.stem}.generated.h").write_text(body)
    return folder


def options_for(folder, *modules):
    """Only the modules that a Build.cs names can be included."""
    options = [f"-I{folder}", f"-I{CLIENT / 'Tests'}", "-Wno-unused-parameter", "-DKINESIC_API=", "-DKINESICGRAPH_API="]
    for module in modules:
        options += [f"-I{SOURCE / module / 'Public'}", f"-I{SOURCE / module / 'Private'}"]
        for name in re.findall(r'"(\w+)"', (SOURCE / module / f"{module}.Build.cs").read_text()):
            options.append(f"-I{SOURCE / name / 'Public' if name in MODULES else folder / name}")
    return options


@pytest.fixture(scope="module")
def scenes(engine_folder, build):
    core = Path(build("cpp")[0]).with_name("core.o")
    sources = [path for module in MODULES for path in sources_of(module)] + [CLIENT / "Tests/Scenes.cpp"]
    program = engine_folder / "scenes"
    unity = unity_file(engine_folder / "scenes.cpp", sources)
    compile_cpp(*SANITIZED, *EDITOR, *options_for(engine_folder, *MODULES), unity, core, "-o", program)
    return program


def test_each_file_compiles_alone_with_what_its_module_depends_on(engine_folder):
    """As C++20, which 5.3 brought in. The standard headers are parsed once."""
    standard = ["array", "algorithm", "cmath", "functional", "memory", "shared_mutex", "string", "vector"]
    (common := engine_folder / "standard.h").write_text("".join(f"#include <{name}>\n" for name in standard))
    compile_cpp("-std=c++20", common)
    for module in MODULES:
        options = ["-std=c++20", "-fsyntax-only", "-include", common, *options_for(engine_folder, module)]
        compile_cpp(*options, *EDITOR, *sources_of(module))


def test_a_packaged_mobile_game_compiles_as_one_file(engine_folder):
    """With the core after the engine's headers and macros, as in a unity build."""
    assert [name for name, kind in MODULES.items() if kind == "Runtime"] == ["Kinesic"]
    assert "UnrealEd" not in (SOURCE / "Kinesic/Kinesic.Build.cs").read_text()
    unity = unity_file(engine_folder / "mobile.cpp", PRIVATE.rglob("*.cpp"))
    compile_cpp("-std=c++20", "-fsyntax-only", *ANDROID, *options_for(engine_folder, "Kinesic"), unity)


@pytest.mark.skipif(not shutil.which("clang++"), reason="needs clang")
def test_clang_finds_no_shadowing_or_narrowing(engine_folder):
    """Unreal's compiler everywhere but on Windows. The stand-in's own headers are not judged."""
    options = [
        option.replace(f"-I{engine_folder}/", f"-isystem{engine_folder}/")
        for option in options_for(engine_folder, *MODULES)
    ]
    strict = ["-Wshadow-all", "-Wconversion", "-Wno-sign-conversion", "-Wunreachable-code", "-Wdeprecated"]
    unity = unity_file(engine_folder / "clang.cpp", SOURCE.rglob("*.cpp"))
    compile_cpp("-std=c++20", "-fsyntax-only", *strict, *EDITOR, *options, unity, compiler="clang++")


def test_the_rules_of_unreals_build_tool():
    names = [path.name for path in SOURCE.rglob("*.cpp")]
    assert len(names) == len(set(names)), "object files share one folder"
    headers = {path.stem for path in SOURCE.rglob("*.h")}
    for path in SOURCE.rglob("*.cpp"):
        if path.stem in headers:
            assert re.findall(r"#include (.*)", path.read_text())[0] == f'"{path.stem}.h"'


def test_blueprints_see_only_types_that_they_have():
    legal = r"void|bool|int32|float|FString|FPoseLink|TArray<(uint8|FString)>|[EF]Kinesic\w+|U\w+\*|TObjectPtr<U\w+>"
    text = "".join(path.read_text() for path in REFLECTED)
    declared = re.findall(r"UPROPERTY\(.*Blueprint.*\n\s*(.*)", text)
    for function, parameters in re.findall(r"UFUNCTION.*\n\s*(.*?)\((.*)\)", text):
        declared += [function, *filter(None, parameters.split(", "))]
    for parameters in re.findall(r"DELEGATE_\w+Params\(\s*(.*)\);", text):
        declared += parameters.split(", ")[1::2]
    types = {declaration.removeprefix("const ").split()[0].rstrip("&") for declaration in declared}
    assert len(types) > 15 and not [name for name in types if not re.fullmatch(legal, name)]


def test_the_garbage_collector_sees_every_object_that_is_kept():
    for path in REFLECTED:
        kept = re.findall(r"(.*)\n\t(?:const )?(?:TObjectPtr<\w+>|[UA][A-Z]\w+\*) \w+(?: = .*)?;", path.read_text())
        assert all("UPROPERTY" in line_before for line_before in kept), path


def test_the_rules_of_unreals_header_tool():
    assert DESCRIPTOR["VersionName"] == kinesic.__version__
    assert not [
        path for path in SOURCE.rglob("*.[hc]*") if "Mock" in path.read_text() or not path.read_text().isascii()
    ]
    for path in REFLECTED:
        text = path.read_text()
        assert re.findall(r"#include (.*)", text)[-1] == f'"{path.stem}.generated.h"'
        assert set(re.findall(r"#if.*", text)) <= {"#if WITH_EDITORONLY_DATA"}
        assert all(base == " : uint8" for base in re.findall(r"UENUM.*\nenum class \w+(.*)", text))
        for specifiers in re.findall(r"U(?:PROPERTY|FUNCTION)\((.*(?:Blueprint|Anywhere).*)\)", text):
            assert "Category" in specifiers, specifiers
        assert not re.search(r"UPROPERTY\(.*Blueprint", text.partition("private:")[2])
        properties = set(re.findall(r"UPROPERTY.*\n.*?(\w+)(?: = .*)?;", text))
        parameters = re.findall(r"(\w+)(?: = [^,)]*)?[,)]", "".join(re.findall(r"UFUNCTION.*\n(.*)", text)))
        assert not properties.intersection(parameters)


@pytest.mark.parametrize("scene", ["importing", "baked", "node", "live"])
def test_life_cycle(scenes, tmp_path, scene):
    pose = pose_of(leftUpperArm=(0, -np.pi / 2, 0), rightUpperArm=(0, 0, np.pi / 2))
    words = (Word("Halt!", 0.2, 0.5), Word("止まれ", 1.5, 1.9))
    Clip(np.tile(pose, (60, 1, 1)), words, (Cue("stop", 0.4),)).save(tmp_path / "halt.kinesic")
    soundfile.write(tmp_path / "halt.wav", np.full(4000, 0.1), 16000)
    command = [scenes, scene, "Clip=halt.kinesic", "Wav=halt.wav", f"KinesicDaemon={DAEMON}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


def test_the_self_test_script(scenes, tmp_path):
    """The stand-in engine plays the editor, and the build tool only notes its arguments."""
    engine = tmp_path / "UE 5.5" / "Engine"
    tool, editor = engine / "Build/BatchFiles/RunUAT.sh", engine / "Binaries/Linux/UnrealEditor"

    def run(daemon):
        command = [sys.executable, CLIENT / "self_test.py", engine.parent, "--output", tmp_path, "--daemon", daemon]
        result = subprocess.run(command, capture_output=True, text=True)
        return result.returncode, result.stdout + result.stderr

    assert "is not an Unreal Engine" in run(DAEMON)[1]
    for path in (tool, editor):
        path.parent.mkdir(parents=True)
    tool.write_text('#!/bin/sh\necho "$@"\n')
    tool.chmod(0o755)
    editor.symlink_to(scenes)
    status, output = run(DAEMON)
    assert status == 0 and "BuildPlugin -Plugin=" in output and "All 2 tests passed" in output, output
    status, output = run(tmp_path / "missing")
    assert status == 1 and "cannot run" in output and "1 of 2 tests passed" in output
