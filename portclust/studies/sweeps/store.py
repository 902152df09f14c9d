"""A sweep's folder. Each finished job is stored at once, so that a killed sweep can resume."""

import json
from collections.abc import Collection
from io import BytesIO
from pathlib import Path
from typing import Any

import numpy as np

from portclust.errors import OutputError
from portclust.files.manifest import MANIFEST, PARTS, own_parts, read_manifest
from portclust.files.output import Contents, Destination
from portclust.studies.sweeps.jobs import Outcome

# Raise this whenever a release gives a trial other figures, so that no sweep mixes the two kinds.
METHOD = 3
DIFFERENCES = {
    "method": "a sweep that another version of portclust computed differently",
    "grid": "a sweep of another grid, or other code for its steps",
    "data": "a sweep of other data",
}


class Store:
    """The trials' outcomes so far, saved in `folder` as they come, or only in memory without one.

    `names` are the files of the finished sweep. Whatever is in their way is refused before any
    work, but an earlier result is replaced only once a trial has run.
    """

    def __init__(
        self, folder: Destination | None, manifest: dict[str, Any], names: Collection[str]
    ) -> None:
        self.outcomes: dict[int, Outcome] = {}
        self._folder, self._begun = folder, False
        self._fingerprint = {"method": METHOD, **manifest["fingerprint"]}
        self._record = {"kind": "sweep", **manifest, "fingerprint": self._fingerprint}
        if folder is None:
            return
        if (folder.path / PARTS).is_file():
            raise OutputError(f"{Path(folder.shown, PARTS)} is in the way. Move it first.")
        if folder.force or not (folder.path / MANIFEST).exists():
            folder.check(names)
            return
        earlier = read_manifest(folder.path)
        self._require_same(folder, earlier)
        folder.require_free(names, earlier)
        self._begun = True
        for part in own_parts(folder.path):
            self.outcomes |= self._read(part)

    def add(self, outcomes: list[Outcome]) -> None:
        self.outcomes |= {outcome["trial"]: outcome for outcome in outcomes}
        if self._folder is None or not outcomes:
            return
        if not self._begun:
            if all("error" in outcome for outcome in outcomes):
                return
            self._folder.replace(self._record | {"finished": False}, {})
            self._begun, outcomes = True, list(self.outcomes.values())
        arrays = {str(o["trial"]): o["returns"] for o in outcomes if "returns" in o}
        figures = json.dumps([{k: v for k, v in o.items() if k != "returns"} for o in outcomes])
        content = BytesIO()
        np.savez(content, fingerprint=json.dumps(self._fingerprint), figures=figures, **arrays)
        self._folder.add_part(outcomes[0]["trial"], content.getvalue())

    def finish(self, record: dict[str, Any], contents: Contents) -> None:
        """The files of a sweep that had already finished stay: a user may have edited them."""
        assert self._folder
        # A user may have deleted the folder, lock and all, and begun another sweep in its place.
        self._require_same(self._folder, read_manifest(self._folder.path))
        self._folder.complete(self._record | {"finished": True} | record, contents)

    def _require_same(self, folder: Destination, earlier: dict[str, Any]) -> None:
        remedy = "Choose another folder, or pass --force to start afresh in it."
        if earlier["kind"] != "sweep":
            raise OutputError(f"{folder.shown} holds a result that is not a sweep. {remedy}")
        for key, ours in self._fingerprint.items():
            if earlier.get("fingerprint", {}).get(key) != ours:
                raise OutputError(
                    f"{folder.shown} holds {DIFFERENCES[key]}, so it cannot be resumed. {remedy}"
                )

    def _read(self, part: Path) -> dict[int, Outcome]:
        """A part that was copied in from another sweep counts for nothing."""
        with np.load(part) as arrays:
            if json.loads(str(arrays["fingerprint"])) != self._fingerprint:
                return {}
            outcomes = {o["trial"]: o for o in json.loads(str(arrays["figures"]))}
            for name in set(arrays.files) - {"fingerprint", "figures"}:
                outcomes[int(name)]["returns"] = arrays[name]
        return outcomes
