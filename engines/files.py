"""Files that appear whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def whole_file(path: Path, *, sync: bool = True) -> Iterator[Path]:
    """Yield a draft path beside `path`, which replaces it only if the block succeeds.

    `sync=False` skips the flush to disk, for files that need to outlive a killed process but not a power cut.
    """
    draft = path.with_name(f".{os.urandom(4).hex()}.{path.name}")
    try:
        yield draft
        if sync:
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_whole(path: Path, content: bytes, *, sync: bool = True) -> None:
    with whole_file(path, sync=sync) as draft:
        draft.write_bytes(content)


def remove_drafts(folder: Path, suffix: str) -> None:
    """Clear up after a killed writer. Nobody else may be writing such files."""
    for draft in folder.glob(f".{'[0-9a-f]' * 8}.*{suffix}"):
        draft.unlink(missing_ok=True)
