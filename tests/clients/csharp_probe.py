"""Builds the C# probe by calling the compiler as Unity does, with no MSBuild, NuGet or build server."""

import json
import os
import shutil
import subprocess
from pathlib import Path

SPACE = "unity"
HERE = Path(__file__).resolve().parent
PACKAGE = HERE.parents[1] / "unity_client"

os.environ |= {"DOTNET_CLI_TELEMETRY_OPTOUT": "1", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1"}


def dotnet() -> Path:
    installed = HERE.parents[1] / ".venv/dotnet/lib/dotnet"
    found = shutil.which("dotnet", path=installed) or shutil.which("dotnet")
    assert found, "the .NET 8 SDK is not installed: run scripts/test"
    return Path(found).resolve()


def _found(pattern: str) -> Path:
    return max(dotnet().parent.glob(pattern))


def compile_assembly(output: Path, folders, references=(), *, for_unity=True) -> Path:
    """`for_unity` holds the code to Unity's C# 9 and .NET Standard 2.1, and makes a library."""
    if for_unity:
        options = ["-langversion:9", "-target:library"]
        framework = [_found("packs/NETStandard.Library.Ref/2.1*/ref/netstandard2.1/netstandard.dll")]
    else:
        options = ["-langversion:12", "-target:exe"]
        framework = _found("packs/Microsoft.NETCore.App.Ref/8.*/ref/net*").glob("*.dll")
    options += ["-nologo", "-optimize", "-warnaserror", "-debug:portable", f'-out:"{output}"']
    options += [f'-reference:"{path}"' for path in (*framework, *references)]
    options += [f'"{path}"' for folder in folders for path in sorted(folder.rglob("*.cs"))]
    arguments = output.with_suffix(".rsp")
    arguments.write_text("\n".join(options), encoding="utf-8")
    command = [dotnet(), _found("sdk/8.*/Roslyn/bincore/csc.dll"), "-noconfig", f"@{arguments}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return output


def command_for(program: Path, fast: bool = False) -> list[str]:
    options = {
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
        "configProperties": {"System.Runtime.TieredCompilation": not fast},
    }
    program.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return [str(dotnet()), str(program)]


def build(folder: Path, fast: bool = False) -> list[str]:
    core = compile_assembly(folder / "Kinesic.Core.dll", [PACKAGE / "Core"])
    return command_for(compile_assembly(folder / "Kinesic.Probe.dll", [HERE / "csharp"], [core], for_unity=False), fast)
