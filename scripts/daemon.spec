# PyInstaller's description of the daemon folder. build_daemon.py runs it, with an optional pack after `--`.
import sys
from pathlib import Path

from PyInstaller.utils.hooks import collect_data_files, collect_submodules, copy_metadata

sys.path.insert(0, SPECPATH)
from notices import notices

import kinesic_server
from kinesic_server.pack import Pack

pack = Pack.open(Path(sys.argv[1]) if sys.argv[1:] else None)
OURS = ("kinesic", "kinesic_server")
NEEDS_EXTRAS = ("kinesic.render", "kinesic.integrations", "kinesic_server.backends.tensorrt.")
data = [entry for name in OURS for entry in collect_data_files(name, excludes=["default_pack/**"])]
data += [(pack.folder / name, "kinesic_server/default_pack") for name in ("manifest.json", *pack.manifest.sha256)]
analysis = Analysis(
    [Path(kinesic_server.__file__).with_name("cli") / "__main__.py"],
    datas=[*data, *copy_metadata("onnxruntime")],
    hiddenimports=[
        module for name in OURS for module in collect_submodules(name, lambda each: not each.startswith(NEEDS_EXTRAS))
    ],
    # Readline is under the GPL. The rest is never used, though libraries mention it.
    excludes=["readline", "curses", "_curses", "tkinter", "sqlite3", "setuptools", "pkg_resources", "kinesic_training"],
)
# pip records the path that it installed from.
analysis.datas = [entry for entry in analysis.datas if not entry[0].endswith("direct_url.json")]
if sys.platform == "linux":
    # Links are not needed there, and would ship as second copies. libmvec must match the player's own glibc.
    analysis.binaries, analysis.datas = (
        [entry for entry in entries if entry[2] != "SYMLINK" and not entry[0].startswith("libmvec")]
        for entries in (analysis.binaries, analysis.datas)
    )
# A frozen program ignores PYTHONIOENCODING, and the engine clients read UTF-8.
options = [("X utf8", None, "OPTION")]
program = EXE(PYZ(analysis.pure), analysis.scripts, options, exclude_binaries=True, name="kinesic", upx=False)
COLLECT(program, analysis.binaries, analysis.datas, name="kinesic", upx=False)

bundled = [Path(source) for _, source, kind in (*analysis.pure, *analysis.binaries) if kind != "SYMLINK"]
Path(DISTPATH, "kinesic", "NOTICES.txt").write_text(notices(bundled, pack.folder), "utf-8")
