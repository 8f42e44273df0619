"""Reading a clean 1 GB CSV beside polars alone, the wait for its preview, and the time to refuse a hostile file."""

import gzip
import io
import multiprocessing
import os
import subprocess
import sys
import time
import zipfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
from measure import THREADS, at_most, interleaved, print_table, run_cases

os.environ["POLARS_MAX_THREADS"] = str(THREADS)
os.environ["QT_QPA_PLATFORM"] = "offscreen"

_ROWS, _BYTES = 100_000, 10**9


def large(folder: Path) -> None:
    import polars as pl

    from sapwood.experiments.tables.examples import open_example

    random = np.random.default_rng(0)
    numbers = pl.DataFrame(random.normal(size=(_ROWS, 28)).round(6))
    frames = {
        "Ids, categories and gaps": next(open_example("example:churn").batches()).frame,
        "Numbers": numbers.with_columns(y=random.integers(2, size=_ROWS)),
    }
    path = folder / "large.csv"

    def row(title: str) -> list[object]:
        header, _, rows = frames[title].write_csv().encode().partition(b"\n")
        with path.open("wb") as file:
            file.writelines([header + b"\n", *[rows] * -(-_BYTES // len(rows))])
        return [title, *reading(path)]

    print_table(["File", "Shape", "polars, s", "Sapwood, s", "Ratio", "Checksum, s"], map(row, frames))
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), max_tasks_per_child=1) as pool:
        first, fuller, stall = np.median([pool.submit(preview, path).result() for _ in range(3)], axis=0)
    print_table(
        ["In the form", "First rows, s", "10 million cells, s", "Longest stall, ms"],
        [["Numbers", at_most(first, 0.5, "{:.2f}"), f"{fuller:.2f}", round(1000 * stall)]],
    )


def reading(path: Path) -> list[object]:
    import polars as pl

    from sapwood.experiments.tables import opening
    from sapwood.experiments.tables.reader import read_table
    from sapwood.experiments.tables.settings import TableSettings

    def checksum() -> str:
        opening._checksum.cache_clear()
        return opening.fingerprint(str(path))

    results = interleaved(
        {
            "polars": lambda: pl.read_csv(path).shape,
            "sapwood": lambda: read_table(TableSettings(data=str(path))).frame.shape,
            "checksum": checksum,
        }
    )
    (alone, shape), (ours, our_shape), (summed, _) = results.values()
    assert shape == our_shape
    ratio = at_most(ours / alone, 1.5, "{:.2f}")
    return [f"{shape[0]:,} × {shape[1]}", f"{alone:.2f}", f"{ours:.2f}", ratio, f"{summed:.2f}"]


def preview(path: Path) -> tuple[float, float, float]:
    """From choosing a file to its preview, with polars yet to be imported, and the event loop's longest gap."""
    from PySide6.QtWidgets import QApplication

    from sapwood.app import theme
    from sapwood.app.data.panel import DataPanel

    application = QApplication([])
    theme.apply("light")
    theme.icon("numeric")  # The window has loaded its icon font by now.
    panel, shown = DataPanel(), []
    panel.resize(640, 600)
    panel.show()
    application.processEvents()
    panel.columns_read.connect(lambda: shown.append(time.perf_counter()))
    last = start = time.perf_counter()
    panel.show_table({"data": str(path), "target": "y"})
    longest = 0.0
    while len(shown) < 2:
        time.sleep(0.002)
        application.processEvents()
        longest, last = max(longest, time.perf_counter() - last), time.perf_counter()
    return shown[0] - start, shown[1] - start, longest


def hostile_files() -> Iterator[tuple[str, bytes]]:
    yield "4 GB of rows in a 4 MB gzip", gzip.compress(b"a,y\n") + gzip.compress(b"1,2\n" * 10**7) * 100
    yield "A 4 GB line in a 4 MB gzip", gzip.compress(b"a" * 4 * 10**7) * 100
    yield "5 million columns", b"a," * 5_000_000 + b"\n" + b"1," * 5_000_000
    yield "A libsvm index of 4 billion", b"1 4000000000:1\n"
    yield "100,000 classes", b"a,y\n" + b"".join(b"%d,c%d\n" % (row % 7, row // 2) for row in range(200_000))
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>')
    yield "A sheet with a cell in its far corner", output.getvalue()


def refusals(folder: Path) -> None:
    def row(name: str, content: bytes) -> list[object]:
        (folder / "hostile").write_bytes(content)
        start = time.perf_counter()
        command = [sys.executable, "-c", _DESCRIBE, "describe", str(folder / "hostile"), "target=-1"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        message, peak = result.stderr.splitlines()[-2:]
        assert "limit" in message, result.stderr
        return [name, f"{time.perf_counter() - start:.1f}", int(peak) // 1024]

    print_table(["File", "Refused in, s", "Peak memory, MB"], (row(*file) for file in hostile_files()))


_DESCRIBE = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from sapwood.app.cli import main
main()
"""


if __name__ == "__main__":
    run_cases(large, refusals)
