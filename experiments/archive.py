"""A run as one zip file, which opens in another workspace.

An archive may come from anyone. Its files are copied under checked names and never run, and whatever in a run
could make Sapwood reach for another machine or folder is dropped.
"""

import errno
import re
import shlex
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import msgspec

from ..engines.errors import InputError
from ..engines.files import whole_file
from ..engines.formats.loading import load_model
from ..engines.formats.report import ExportReport
from ..engines.formats.validation import reporting_damage, require
from .config import make_config, read_toml
from .kinds import kind_named
from .record import FORMAT_VERSION, RunRecord, decode_record, encode_record
from .run import Run
from .tables.run_files import VALIDATION
from .tables.validation import ValidationOutputs
from .workspace import Workspace

VERSION = 1
MANIFEST = "sapwood-archive.json"

_MOST_FILES = 100_000
_MOST_JSON_BYTES = 1 << 26
_PLAIN_NAME = r"(?!(?:con|prn|aux|nul|com\d|lpt\d)(?:[./]|$))\w(?:[\w.-]{0,98}\w)?"
_PLAIN_PATH = re.compile(rf"{_PLAIN_NAME}(?:/{_PLAIN_NAME}){{0,4}}", re.ASCII | re.IGNORECASE)


class _Versioned(msgspec.Struct):
    version: int


class _Manifest(_Versioned):
    files: list[str]
    """No checksum covers a zip's own index, so a file could drop out of it unnoticed."""


def write_archive(run: Run, path: Path, progress: Callable[[str], object]) -> ExportReport:
    record = run.record
    with whole_file(path) as draft:
        with zipfile.ZipFile(draft, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("run.json", encode_record(record))
            for file in sorted(run.folder.rglob("*")):
                name = file.relative_to(run.folder).as_posix()
                if (
                    _PLAIN_PATH.fullmatch(name)
                    and _travels(name)
                    and file.is_file()
                    and not file.is_symlink()
                ):
                    progress(f"Packing {name}")
                    # A live run may thin out its checkpoints meanwhile.
                    with (
                        suppress(FileNotFoundError),
                        file.open("rb") as source,
                        archive.open(name, "w", force_zip64=True) as packed,
                    ):
                        shutil.copyfileobj(source, packed)
            archive.writestr(MANIFEST, msgspec.json.encode(_Manifest(VERSION, archive.namelist())))
        progress("Opening the archive again")
        with tempfile.TemporaryDirectory() as folder:
            read_archive(Workspace(folder), draft)
    notes = ["It opened in an empty workspace."]
    if record.config.get("data"):
        notes.append(
            "It leaves out the table, but holds its column and category names and the validation targets."
        )
    return ExportReport(
        path, contents="the whole run", notes=notes, usage=f"sapwood import {shlex.quote(str(path))}"
    )


def read_archive(workspace: Workspace, path: Path) -> Run:
    """Add an archive's run to a workspace, under a new id. Nothing is added unless all of it reads."""
    with tempfile.TemporaryDirectory(prefix=".import-", dir=workspace.folder) as folder:
        unpacked = Run(Path(folder))
        with reporting_damage(path):
            try:
                with zipfile.ZipFile(path) as archive:
                    record = _read_record(archive)
                    _unpack(archive, unpacked.folder)
            except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError) as error:
                if getattr(error, "errno", None) == errno.ENOSPC:
                    raise
                raise ValueError(error) from error
            _check_contents(unpacked, record)
        fields = msgspec.structs.asdict(_disowned(record))
        del fields["id"]
        run = workspace.create(fields.pop("kind"), workspace.unused_name(fields.pop("name")), **fields)
        for item in unpacked.folder.iterdir():
            item.rename(run.folder / item.name)
    return run


def _travels(name: str) -> bool:
    """Whether a file is copied as it is. The record is rewritten, and the others belong to a live process."""
    first = name.partition("/")[0].lower()
    return first not in (MANIFEST, "run.json", "address.json", "reserve") and not first.endswith(".lock")


def _read_record(archive: zipfile.ZipFile) -> RunRecord:
    if MANIFEST not in archive.namelist():
        raise InputError("it is a zip file, but not a run that Sapwood archived.")
    for name, newest in ((MANIFEST, VERSION), ("run.json", FORMAT_VERSION)):
        require(archive.getinfo(name).file_size <= _MOST_JSON_BYTES, f"its {name} is too large")
        if msgspec.json.decode(archive.read(name), type=_Versioned).version > newest:
            raise InputError("a newer version of Sapwood wrote it. Upgrade Sapwood.")
    lost = set(msgspec.json.decode(archive.read(MANIFEST), type=_Manifest).files) - set(archive.namelist())
    require(not lost, f"it has lost {sorted(lost)}")
    record = decode_record(archive.read("run.json"))
    # A sweep's trials have settings of their own, which could name a cluster.
    require(record.kind != "sweep", "it claims to be a sweep, and sweeps are never archived")
    return record


def _unpack(archive: zipfile.ZipFile, folder: Path) -> None:
    members = [member for member in archive.infolist() if not member.is_dir()]
    size = sum(member.file_size for member in members)
    if len(members) > _MOST_FILES or size > shutil.disk_usage(folder).free // 2:
        raise InputError(
            f"it unpacks to {len(members):,} files of {size / 1e9:,.1f} GB. The limits are {_MOST_FILES:,} files "
            "and half the free disk space."
        )
    for member in members:
        name = member.filename
        if not _PLAIN_PATH.fullmatch(name):
            raise InputError(f"it holds a file named {name[:100]!r}, which no run has.")
        require(
            member.compress_type in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED), "its compression is unknown"
        )
        if _travels(name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as packed, (folder / name).open("xb") as file:
                shutil.copyfileobj(packed, file)


def _check_contents(run: Run, record: RunRecord) -> None:
    """Read the metrics and models now, and keep the settings without their cluster."""
    run.metrics().summaries()
    if (run.folder / VALIDATION).exists():
        ValidationOutputs.read(run.folder / VALIDATION)
    for path in run.folder.rglob("*.sapwood"):
        load_model(path)
    if kind_named(record.kind).sections:
        table = read_toml(run.folder / "config.toml")
        run.store_config(
            make_config(record.kind, {k: v for k, v in table.items() if k not in ("kind", "cluster")})
        )


def _disowned(record: RunRecord) -> RunRecord:
    """The record without its ties to the workspace, machine and process that made it."""
    return msgspec.structs.replace(
        record,
        status="stopped" if record.active else record.status,
        config=record.config | ({"cluster": None} if "cluster" in record.config else {}),
        trusted=False,
        trashed=False,
        parent=None,
        sweep=None,
        working_folder="",
        activity="",
        seconds_left=None,
        cpu=0.0,
        memory=0,
    )
