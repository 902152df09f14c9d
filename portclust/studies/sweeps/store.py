"""A sweep's folder. Each finished job is stored at once, so that a killed sweep can resume."""

import json
import shutil
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from portclust.errors import OutputError
from portclust.files.output import MANIFEST, atomic_file, atomic_folder, read_manifest
from portclust.studies.sweeps.jobs import Outcome

PARTS = "parts"


class Store:
    """Without a folder, outcomes are only kept in memory."""

    def __init__(
        self, folder: str | PathLike[str] | None, manifest: dict[str, Any], force: bool
    ) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self.folder = None if folder is None else Path(folder).expanduser()
        self.finished = False
        if self.folder is None:
            return
        if (self.folder / MANIFEST).exists() and not force:
            _require_same(self.folder, manifest)
            self.finished = read_manifest(self.folder)["finished"]
            for part in sorted((self.folder / PARTS).glob("[0-9]*.npz")):
                self.outcomes |= _read(part)
            return
        with atomic_folder(self.folder, force, "sweep", manifest):
            if (self.folder / MANIFEST).exists() and read_manifest(self.folder)["kind"] == "sweep":
                shutil.rmtree(self.folder / PARTS, ignore_errors=True)
            elif (self.folder / PARTS).exists():
                raise OutputError(f"{self.folder / PARTS} is in the way. Choose another folder.")

    def add(self, outcomes: list[Outcome]) -> None:
        self.outcomes |= {outcome["trial"]: outcome for outcome in outcomes}
        if self.folder is None or not outcomes:
            return
        arrays = {str(o["trial"]): o["returns"] for o in outcomes if "returns" in o}
        figures = json.dumps([{k: v for k, v in o.items() if k != "returns"} for o in outcomes])
        with atomic_file(self.folder / PARTS / f"{outcomes[0]['trial']}.npz", force=True) as draft:
            np.savez(draft, figures=figures, **arrays)


def _require_same(folder: Path, manifest: dict[str, Any]) -> None:
    stored = read_manifest(folder)
    remedy = "Choose another folder, or pass --force to replace it."
    if stored.get("kind") != "sweep":
        raise OutputError(f"{folder} holds a result that is not a sweep. {remedy}")
    for part, phrase in (
        ("grid", "another grid, or other code for its steps"),
        ("data", "other data"),
    ):
        if stored["fingerprint"][part] != manifest["fingerprint"][part]:
            raise OutputError(f"{folder} holds a sweep of {phrase}. {remedy}")


def _read(part: Path) -> dict[int, Outcome]:
    """A part that a power cut damaged is simply run again."""
    from zipfile import BadZipFile

    try:
        with np.load(part) as arrays:
            outcomes = {o["trial"]: o for o in json.loads(str(arrays["figures"]))}
            for name in set(arrays.files) - {"figures"}:
                outcomes[int(name)]["returns"] = arrays[name]
    except (BadZipFile, EOFError, ValueError):
        return {}
    return outcomes
