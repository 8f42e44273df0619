"""A text file, packed or not and in any encoding, as blocks of whole UTF-8 lines."""

import bz2
import codecs
import gzip
import io
import itertools
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from ...engines.columns.names import quoted
from ...engines.errors import InputError
from .limits import MAX_LINE_BYTES, check_expansion
from .source import Mark, Source, Span

FIRST_BLOCK_BYTES = 256 << 10
BLOCK_BYTES = 8 << 20

_FIRST_BLOCK_LINES = 30
_LONGEST_QUOTED_BYTES = 1 << 20
_UNPACKERS = {b"\x1f\x8b": gzip.open, b"BZh91AY&": bz2.open, b"\xfd7zXZ\0": lzma.open}
_UNICODE = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"]
_WINDOWS = [*(f"cp{page}" for page in (*range(1250, 1258), 932, 949, 950)), "gb18030"]
_CLOSE_SHARE, _NO_EVIDENCE = 0.6, 0.005
"""A code page with this share of the likeliest one's confidence, give or take, may as well be the right one."""


@dataclass(frozen=True)
class Block:
    content: bytes
    first_line: int
    line_count: int
    share: float


def count_byte(content: bytes, byte: bytes) -> int:
    """Several times faster than `bytes.count`, in parts that stay in the cache."""
    cells, size = np.frombuffer(content, np.uint8), 1 << 17
    return sum(int(np.count_nonzero(cells[at : at + size] == byte[0])) for at in range(0, len(cells), size))


class TextFile:
    def __init__(self, path: Path, encoding: str | None = None, likely: str | None = None) -> None:
        """`likely` is the code page of a file that is not in Unicode, where one like it was read before."""
        self.path, self._likely = path, likely
        self.notes: list[str] = []
        self.encoding = encoding
        """None for as long as the file has been plain ASCII."""
        self.span = Span(1, sys.maxsize)
        self.marks = {Mark()}
        self._is_seekable = False
        """Whether the chunks so far are the file's own bytes."""
        try:
            b"a".decode(encoding or "ascii", "ignore")
        except LookupError:
            raise InputError(f"There is no text encoding called {encoding!r}.") from None

    def head(self) -> str:
        text = next(self.blocks(), Block(b"", 1, 0, 1)).content.decode()
        start = text[:4096]
        if len(re.findall("[\0-\x08\x0e-\x19\ue000-\uf8ff]", start)) > 2 + len(start) // 25:
            raise self._binary()
        if not text.strip():
            raise InputError(f"{self.path.name} is empty.")
        return text

    def blocks(self, quote: bytes = b"") -> Iterator[Block]:
        """Blocks that end at a line's end and, given a `quote` mark, outside quotes."""
        (line, offset), pending = self.span.mark, b""
        for chunk, share in self._chunks():
            pending += chunk
            end = len(pending) if share == 1 else (pending.rfind(b"\n") + 1 or pending.rfind(b"\r") + 1)
            if len(pending) - end > MAX_LINE_BYTES or (line == 1 and _first_line(pending) > MAX_LINE_BYTES):
                raise InputError(
                    f"{self.path.name}, line {line:,} is longer than the limit of {MAX_LINE_BYTES >> 20} MB."
                )
            if quote and share < 1 and quote in pending:
                end = _outside_quotes(pending, end, quote)
            content = pending[:end]
            if b"\r" in content and count_byte(content, b"\r") != count_byte(content, b"\n"):
                content = content.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
            count = count_byte(content, b"\n") + (not content.endswith(b"\n"))
            wants_more = line == 1 and count < _FIRST_BLOCK_LINES and end < BLOCK_BYTES and share < 1
            if content and not wants_more:
                if self._is_seekable:
                    self.marks.add(Mark(line, offset))
                if line + count > self.span.first:
                    yield Block(content.removeprefix(codecs.BOM_UTF8), line, count, share)
                line, offset, pending = line + count, offset + end, pending[end:]
                if line > self.span.last:
                    return

    def _chunks(self) -> Iterator[tuple[bytes, float]]:
        """UTF-8 chunks, each with the share of the file read, which is 1 for the last one only."""
        size = self.path.stat().st_size
        with self.path.open("rb") as packed:
            start = packed.peek(8)
            unpack = next((opener for magic, opener in _UNPACKERS.items() if start.startswith(magic)), None)
            packed.seek(self.span.mark.offset)
            file: Any = unpack(packed) if unpack else packed
            decoder, wanted, unpacked, more = None, FIRST_BLOCK_BYTES, 0, True
            while more:
                try:
                    lines = range(1 if unpacked else _FIRST_BLOCK_LINES)
                    chunk = b"".join([file.read(wanted), *(file.readline(FIRST_BLOCK_BYTES) for _ in lines)])
                    more = bool(file.peek(1))
                except (EOFError, zlib.error, lzma.LZMAError, OSError) as error:
                    raise InputError(f"{self.path.name} is cut off or damaged: {error}.") from None
                if self.encoding is None and (not chunk.isascii() or (not unpacked and b"\0" in chunk[:2])):
                    self.encoding = self._detect(chunk)
                unpacked += len(chunk)
                check_expansion(self.path, packed.tell(), unpacked)
                if self.encoding is not None:
                    decoder = decoder or codecs.getincrementaldecoder(self.encoding)()
                    chunk = self._recode(decoder, chunk, more)
                self._is_seekable = not unpack and self.encoding in (None, "utf-8")
                yield chunk, min(packed.tell() / size, 0.999) if more else 1.0
                wanted = BLOCK_BYTES

    def _detect(self, chunk: bytes) -> str:
        import chardet

        # A table's numbers and plain words would drown the few letters that tell.
        lines = itertools.islice((line for line in io.BytesIO(chunk) if not line.isascii()), 500)
        words = [word for word in re.split(rb'[\s,;"]', b"".join(lines)) if not word.isascii()]
        sample = chunk if b"\0" in chunk[:100] else b" ".join(words)
        guesses = chardet.detect_all(
            sample, ignore_threshold=True, include_encodings=_UNICODE + _WINDOWS, compat_names=False
        )
        if guesses[0]["encoding"] is None:
            raise self._binary()
        if guesses[0]["encoding"] in _UNICODE:
            return guesses[0]["encoding"].removesuffix("-sig")
        least = _CLOSE_SHARE * guesses[0]["confidence"] - _NO_EVIDENCE
        close = [str(guess["encoding"]) for guess in guesses if guess["confidence"] >= least]
        chosen = self._likely or ("cp1252" if "cp1252" in close else close[0])
        self.notes.append(_code_page_note(words, chosen, [] if self._likely else close))
        return chosen

    def _recode(self, decoder: codecs.IncrementalDecoder, chunk: bytes, more: bool) -> bytes:
        try:
            return decoder.decode(chunk, not more).encode()
        except UnicodeDecodeError as error:
            if not more and error.end == len(error.object):
                raise InputError(f"{self.path.name} is cut off in the middle of a character.") from None
            near = error.object[max(0, error.start - 20) : error.end + 20].decode(error.encoding, "replace")
            raise InputError(
                f"{self.path.name} is not all {self.encoding} text: see {near!r}. Set encoding to the right one."
            ) from None

    def _binary(self) -> InputError:
        return InputError(
            f"{self.path.name} is a binary file, not a table that Sapwood reads (CSV, TSV, Parquet, Excel, "
            "ARFF or libsvm). If it is text, set encoding."
        )


@dataclass(kw_only=True)
class TextSource(Source):
    file: TextFile

    def blocks(self, quote: bytes = b"") -> Iterator[Block]:
        for block in self.file.blocks(quote):
            if not (self.file.encoding or "utf").lower().startswith("utf"):
                self.encoding = self.file.encoding
            for note in self.file.notes:
                self.note(note)
            yield block

    def narrow(self, span: Span) -> None:
        self.file.span = span

    def marks(self) -> list[Mark]:
        return sorted(self.file.marks)


def _code_page_note(words: list[bytes], chosen: str, rivals: list[str]) -> str:
    """Says how a word was read, and if the bytes leave it open, how else it could be."""
    for rival, word in itertools.product(rivals, dict.fromkeys(words)):
        ours, theirs = (word.decode(encoding, "replace") for encoding in (chosen, rival))
        if ours != theirs:
            return (
                f"The file does not say what its encoding is, and {quoted(ours)} could be {quoted(theirs)}. It was "
                f"read the first way, as {chosen}. Set encoding={rival} for the second, or save it as UTF-8."
            )
    example = quoted(words[0].decode(chosen, "replace")) if words else "it"
    return f"The text was read as {chosen}. If {example} is wrong, set encoding."


def _first_line(content: bytes) -> int:
    return min((at for end in (b"\n", b"\r") if (at := content.find(end)) >= 0), default=len(content))


def _outside_quotes(content: bytes, end: int, quote: bytes) -> int:
    """The last line end at or before `end` that has an even number of quotes before it, if one is near."""
    cut, quotes = end, count_byte(content, quote) - content.count(quote, end)
    while quotes % 2 and 0 < cut > end - _LONGEST_QUOTED_BYTES:
        earlier = content.rfind(b"\n", 0, cut - 1) + 1
        cut, quotes = earlier, quotes - content.count(quote, earlier, cut)
    return cut if cut and quotes % 2 == 0 else end
