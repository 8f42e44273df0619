"""libsvm's `label qid:3 index:value ...` lines. Indices are taken as written, as XGBoost takes them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.columns.cells import first_true
from ...engines.columns.names import quoted
from ...engines.errors import InputError
from .limits import MAX_SPARSE_COLUMNS, check_columns
from .source import Batch, Source
from .text import Block, TextFile, TextSource

_LINE = re.compile(r"(?:[-+.\w]+(?::[-+.\w]+)?\s+)?(?:qid:\S+\s+)?\d+:[-+.\w]+(?:\s+\d+:\S*)*", re.ASCII)


def _top_lines(head: str) -> list[str]:
    lines = (line.partition("#")[0].strip() for line in head.split("\n", 50)[:50])
    return [line for line in lines if line]


def is_libsvm(head: str) -> bool:
    lines = _top_lines(head)
    bare = re.compile(r"[-+.\deE]+(?:\s+qid:\S+)?")
    starts_so = bool(lines) and bool(_LINE.fullmatch(lines[0]) or bare.fullmatch(lines[0]))
    return (
        starts_so
        and 2 * sum(bool(_LINE.fullmatch(line)) for line in lines) >= sum(":" in line for line in lines) > 0
    )


def open_libsvm(file: TextFile, head: str, first_index: int) -> Source:
    lines = _top_lines(head)
    roles = {"target": ["label"]}
    if any("qid:" in line for line in lines):
        roles["group"] = ["qid"]
    if any(map(_starts_with_weight, lines)):
        roles["weight"] = ["weight"]
    names = [name for (name,) in roles.values()]
    return _Libsvm(
        path=file.path,
        format="libsvm",
        names=names,
        roles=roles,
        file=file,
        is_sparse=True,
        first_index=first_index,
    )


def _starts_with_weight(line: str) -> bool:
    """Whether a line starts with `label:weight`. Without a label, it starts with its lowest index."""
    found = re.match(r"([-+.\d]+):\S+\s+(qid|\d+):", line)
    return bool(found) and (found[2] == "qid" or not found[1].isdecimal() or int(found[1]) >= int(found[2]))


def feature_entries(feature_map: Path, width: int) -> list[tuple[str, str]]:
    """A name and a type for at least `width` columns. Data that ends one past its map counts from 1."""
    entries = _read_feature_map(feature_map)
    if width == len(entries) + 1:
        return [("f0", "q"), *entries]
    if width > len(entries):
        raise InputError(
            f"{feature_map.name} names {len(entries):,} features, but the data has index {width - 1:,}."
        )
    return entries


def _read_feature_map(path: Path) -> list[tuple[str, str]]:
    """The name and type in each of XGBoost's lines of `index name type`."""
    if not path.is_file():
        raise InputError(f"There is no feature map at {path}.")
    names: list[tuple[str, str]] = []
    for block in TextFile(path).blocks():
        for number, line in enumerate(block.content.decode().split("\n"), block.first_line):
            found = re.fullmatch(r"\s*(\d+)\s+(.+?)\s+(i|q|c|int|float)\s*", line)
            if found and int(found[1]) == len(names):
                names.append((found[2], found[3]))
            elif line.strip():
                raise InputError(
                    f"{path.name}, line {number:,}: expected {len(names)}, a name and a type (i, q, c, int or "
                    f"float), not {quoted(line)}."
                )
    return names


@dataclass(kw_only=True)
class _Libsvm(TextSource):
    first_index: int

    def batches(self, verbatim: Collection[str] = ()) -> Iterator[Batch]:
        return map(self._parse, self.file.blocks())

    def _parse(self, block: Block) -> Batch:
        from scipy.sparse import csr_matrix

        text = pl.Series(block.content.decode().split("\n")).str.replace("#.*", "").str.strip_chars()
        lines = block.first_line + np.flatnonzero((text != "").to_numpy())
        weight = r"(?::(?<weight>\S+))?" if "weight" in self.names else ""
        form = rf"^(?:(?<label>[^\s:]+){weight}(?:\s+|$))?(?:qid:(?<qid>\S+)\s*)?(?<entries>.*)$"
        parts = text.filter(text != "").str.extract_groups(form).struct.unnest()
        if "qid" not in self.names and parts["qid"].count():
            raise InputError(
                f"{self.place(lines[first_true(parts['qid'].is_not_null())])} has a qid, but the first lines have none."
            )
        entries = parts["entries"].str.replace_all(r"\s\s+|\t", " ").str.split(" ")
        counts = np.where((parts["entries"] == "").to_numpy(), 0, entries.list.len().to_numpy())
        starts = np.concatenate([[0], np.cumsum(counts, dtype=np.int64)])
        tokens = entries.filter(counts > 0).explode().drop_nulls()
        pairs = tokens.str.splitn(":", 2).struct.unnest()
        indices = pairs.to_series(0).cast(pl.UInt64, strict=False)
        values = pairs.to_series(1).cast(pl.Float64, strict=False)
        if indices.has_nulls() or values.has_nulls():
            at = first_true(indices.is_null() | values.is_null())
            cut = block.share == 1 and at == len(tokens) - 1 and not block.content.endswith(b"\n")
            raise InputError(
                f"{self.place(lines[np.searchsorted(starts, at, side='right') - 1])}: {quoted(tokens[at])} is not "
                "an index:value pair" + (", so the file looks cut off." if cut else ".")
            )
        if self.first_index:
            if (zero := indices == 0).any():
                line = lines[np.searchsorted(starts, first_true(zero), side="right") - 1]
                raise InputError(f"{self.place(line)} has index 0, but first_index is 1.")
            indices -= 1
        width = int(indices.to_numpy().max(initial=0)) + 1
        check_columns(self.path, width, MAX_SPARSE_COLUMNS)
        matrix = csr_matrix(
            (values.to_numpy(writable=True), indices.to_numpy().astype(np.int32), starts), (len(lines), width)
        )
        matrix.sum_duplicates()
        if matrix.nnz < len(tokens):
            raise InputError(
                f"{self.place(lines[np.argmax(np.diff(matrix.indptr) < counts)])} gives an index twice."
            )
        frame = pl.DataFrame([parts[name] for name in self.names])
        return Batch(frame, lines, block.share, matrix)
