"""Write the .meta files that the Unity package lacks. Unity ignores a git package's files that have none."""

import hashlib
from pathlib import Path

PACKAGE = Path(__file__).resolve().parents[1] / "unity_client"
IMPORTERS = {".cs": "MonoImporter", ".asmdef": "AssemblyDefinitionImporter", ".json": "PackageManifestImporter"}

for path in sorted(PACKAGE.rglob("*")):
    name, meta = path.relative_to(PACKAGE).as_posix(), path.with_name(f"{path.name}.meta")
    # Scenes refer to scripts by these ids, so move a .meta with its file and never write it afresh.
    if not (path.suffix == ".meta" or name.endswith("~") or name.startswith("SelfTest~") or meta.exists()):
        guid = hashlib.sha256(f"kinesic/{name}".encode()).hexdigest()[:32]
        importer = (
            "folderAsset: yes\nDefaultImporter" if path.is_dir() else IMPORTERS.get(path.suffix, "TextScriptImporter")
        )
        version = "  serializedVersion: 2\n" if path.suffix == ".cs" else ""
        text = f"fileFormatVersion: 2\nguid: {guid}\n{importer}:\n  externalObjects: {{}}\n{version}  userData:\n"
        meta.write_text(text, newline="\n")
