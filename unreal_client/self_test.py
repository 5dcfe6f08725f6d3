"""Build the plugin with your Unreal Engine, and run its self-test in the editor against a real daemon."""

import argparse
import json
import platform
import shutil
import subprocess
import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
TESTS = 2
SYSTEMS = {
    "Windows": ("Win64", "RunUAT.bat", "UnrealEditor-Cmd.exe"),
    "Linux": ("Linux", "RunUAT.sh", "UnrealEditor"),
    "Darwin": ("Mac", "RunUAT.sh", "UnrealEditor.app/Contents/MacOS/UnrealEditor"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("engine", type=Path, help=r"such as C:\Program Files\Epic Games\UE_5.5")
    parser.add_argument("--android", action="store_true", help="build for Android too")
    parser.add_argument("--output", type=Path, default=HERE.parent / "build" / "unreal", help="a folder to work in")
    parser.add_argument("--daemon", default=shutil.which("kinesic"), help="the kinesic executable, if not on the PATH")
    options = parser.parse_args()

    host, tool_name, editor_name = SYSTEMS[platform.system()]
    engine = options.engine.resolve()
    engine = engine / "Engine" if (engine / "Engine").is_dir() else engine
    tool = engine / "Build" / "BatchFiles" / tool_name
    if not tool.is_file():
        sys.exit(f"{options.engine} is not an Unreal Engine: there is no {tool}")
    if not options.daemon:
        sys.exit("kinesic is not on the PATH: install it, or give --daemon")

    # BuildPlugin empties its target, so that lies in a project of our own, whatever the output folder holds.
    project = options.output.resolve() / "KinesicSelfTest" / "KinesicSelfTest.uproject"
    plugin, report = project.parent / "Plugins" / "Kinesic", project.parent / "Report" / "index.json"
    report.parent.mkdir(parents=True, exist_ok=True)
    report.unlink(missing_ok=True)
    targets = f"-TargetPlatforms={host}" + "+Android" * options.android
    source = HERE / "Kinesic" / "Kinesic.uplugin"
    if subprocess.run([tool, "BuildPlugin", f"-Plugin={source}", f"-Package={plugin}", targets]).returncode:
        sys.exit("The plugin did not build. The compiler's messages are above.")

    project.write_text(json.dumps({"FileVersion": 3, "Plugins": [{"Name": "Kinesic", "Enabled": True}]}))
    subprocess.run(
        [
            engine / "Binaries" / host / editor_name,
            project,
            "-ExecCmds=Automation RunTest Kinesic;Quit",
            f"-ReportExportPath={report.parent}",
            f"-KinesicDaemon={Path(options.daemon).resolve()}",
            *("-Unattended", "-NullRHI", "-NoSound", "-NoSplash", "-StdOut"),
        ]
    )
    counts = json.loads(report.read_bytes()) if report.exists() else {}
    passed = counts.get("succeeded", 0) + counts.get("succeededWithWarnings", 0)
    if passed != TESTS:
        sys.exit(f"{passed} of {TESTS} tests passed. The editor's log is in {project.parent / 'Saved' / 'Logs'}.")
    print(f"All {TESTS} tests passed. The built plugin is in {plugin}")


if __name__ == "__main__":
    main()
