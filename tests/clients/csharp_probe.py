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


def _newest(pattern: str) -> Path:
    return max(dotnet().parent.glob(pattern))


def compile_assembly(output: Path, sources: Path, references=(), *, for_unity=True, defines=()) -> Path:
    """`for_unity` holds the code to Unity's C# 9 and .NET Standard 2.1, and makes a library."""
    if for_unity:
        options = ["-langversion:9", "-target:library"]
        framework = [_newest("packs/NETStandard.Library.Ref/2.1*/ref/netstandard2.1/netstandard.dll")]
    else:
        options = ["-langversion:12", "-target:exe"]
        framework = _newest("packs/Microsoft.NETCore.App.Ref/*/ref/net*").glob("*.dll")
    options += ["-nologo", "-optimize", "-warnaserror", "-debug:portable", f'-out:"{output}"']
    options += [f"-define:{name}" for name in defines]
    options += [f'-reference:"{path}"' for path in (*framework, *references)]
    options += [f'"{path}"' for path in sorted(sources.rglob("*.cs"))]
    arguments = output.with_suffix(".rsp")
    arguments.write_text("\n".join(options), encoding="utf-8")
    command = [dotnet(), _newest("sdk/*/Roslyn/bincore/csc.dll"), "-noconfig", f"@{arguments}"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return output


def build(folder: Path, fast: bool = False) -> list[str]:
    core = compile_assembly(folder / "Kinesic.Core.dll", PACKAGE / "Core")
    probe = compile_assembly(folder / "Kinesic.Probe.dll", HERE / "csharp", [core], for_unity=False)
    options = {
        "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"},
        "rollForward": "Major",
        "configProperties": {"System.Runtime.TieredCompilation": not fast},
    }
    probe.with_suffix(".runtimeconfig.json").write_text(json.dumps({"runtimeOptions": options}))
    return [str(dotnet()), str(probe)]
