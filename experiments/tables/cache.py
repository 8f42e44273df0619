"""Parsed tables, kept on disk by their contents so that repeated runs do not parse them again."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

import msgspec
import numpy as np
import polars as pl

from .table import Facts, Table

FORMAT_VERSION = 2
"""Raise it whenever the reader would read some file differently."""

_MOST_BYTES = 4 << 30


class TableCache:
    """Each entry is a folder, renamed into place when it is whole. Losing one only costs a parse."""

    def __init__(self, workspace_folder: Path) -> None:
        self.folder = workspace_folder / "cache" / "tables"

    def get(self, key: str, path: Path) -> Table | None:
        entry = self._entry(key)
        try:
            facts = msgspec.json.decode((entry / "facts.json").read_bytes(), type=Facts)
            with (entry / "rows.arrow").open("rb") as file:
                frame = pl.read_ipc(file)
            lines, sparse = np.load(entry / "lines.npy"), None
            if (entry / "sparse.npz").exists():
                from scipy.sparse import load_npz

                sparse = load_npz(entry / "sparse.npz")
            entry.touch()
        except (OSError, ValueError, EOFError, msgspec.DecodeError, pl.exceptions.PolarsError):
            shutil.rmtree(entry, ignore_errors=True)
            return None
        return Table(path, frame, lines, sparse, facts)

    def put(self, key: str, table: Table) -> None:
        draft = self.folder / f".{os.urandom(4).hex()}"
        with suppress(OSError, pl.exceptions.PolarsError):
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            size = table.frame.estimated_size() + (0 if table.sparse is None else 12 * table.sparse.nnz)
            if size < min(_MOST_BYTES, shutil.disk_usage(self.folder).free / 4):
                self._make_room(_MOST_BYTES - size)
                draft.mkdir()
                table.frame.write_ipc(draft / "rows.arrow")
                np.save(draft / "lines.npy", table.lines)
                if table.sparse is not None:
                    from scipy.sparse import save_npz

                    save_npz(draft / "sparse.npz", table.sparse, compressed=False)
                (draft / "facts.json").write_bytes(msgspec.json.encode(table.facts))
                draft.rename(self._entry(key))
        shutil.rmtree(draft, ignore_errors=True)

    def _entry(self, key: str) -> Path:
        return self.folder / f"{FORMAT_VERSION}-{key}"

    def _make_room(self, allowed: float) -> None:
        for entry in sorted(self.folder.iterdir(), key=lambda entry: -entry.stat().st_mtime):
            allowed -= sum(file.stat().st_size for file in entry.iterdir())
            if allowed < 0:
                shutil.rmtree(entry, ignore_errors=True)
