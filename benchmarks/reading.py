"""Reading a clean CSV beside polars alone, the wait for its preview, and the time to refuse a hostile file.

    python benchmarks/reading.py [numbers] [mixed] [preview] [refusals] [--megabytes 1000] [--folder DIR]

The files are generated, and kept in the folder for the next time.
"""

import argparse
import gzip
import io
import os
import subprocess
import sys
import tempfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from measure import THREADS, interleaved, print_table

os.environ["POLARS_MAX_THREADS"] = str(THREADS)
os.environ["QT_QPA_PLATFORM"] = "offscreen"

_ROWS = 100_000


def table_file(folder: Path, kind: str, megabytes: int) -> Path:
    """28 numbers and a label, or the generated churn table: an id, 5 categories and 9 numbers with gaps."""
    path = folder / f"{kind}-{megabytes}.csv"
    if not path.exists():
        import polars as pl

        from sapwood.experiments.tables.examples import open_example

        random = np.random.default_rng(0)
        frame = next(open_example("example:churn").batches()).frame
        if kind == "numbers":
            frame = pl.DataFrame(random.normal(size=(_ROWS, 28)).round(6)).with_columns(
                y=random.integers(2, size=_ROWS)
            )
        header, _, rows = frame.write_csv().encode().partition(b"\n")
        with path.open("wb") as file:
            file.writelines([header + b"\n", *[rows] * -(-megabytes * 10**6 // len(rows))])
    return path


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
    return [path.name, f"{shape[0]:,} × {shape[1]}", alone, ours, ours / alone, summed]


def preview(path: Path) -> list[object]:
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
    return [path.name, shown[0] - start, shown[1] - start, 1000 * longest]


def hostile_files() -> Iterator[tuple[str, bytes]]:
    yield "4 GB of rows in a 4 MB gzip", gzip.compress(b"a,y\n") + gzip.compress(b"1,2\n" * 10**7) * 100
    yield "4 GB line in a 4 MB gzip", gzip.compress(b"a" * 4 * 10**7) * 100
    yield "5 million columns", b"a," * 5_000_000 + b"\n" + b"1," * 5_000_000
    yield "libsvm index of 4 billion", b"1 4000000000:1\n"
    yield "100,000 classes", b"a,y\n" + b"".join(b"%d,c%d\n" % (row % 7, row // 2) for row in range(200_000))
    output = io.BytesIO()
    with zipfile.ZipFile(output, "w") as archive:
        archive.writestr("xl/worksheets/sheet1.xml", '<c r="A1"><v>1</v></c><c r="XFD1048576"><v>1</v></c>')
    yield "sheet with a cell in its far corner", output.getvalue()


def refusals(folder: Path) -> Iterator[list[object]]:
    for name, content in hostile_files():
        (folder / "hostile").write_bytes(content)
        start = time.perf_counter()
        command = [sys.executable, "-c", _DESCRIBE, "describe", str(folder / "hostile"), "target=-1"]
        result = subprocess.run(command, capture_output=True, text=True, check=False)
        message, peak = result.stderr.splitlines()[-2:]
        assert "limit" in message, result.stderr
        yield [name, time.perf_counter() - start, int(peak) // 1024]


_DESCRIBE = """
import atexit, re, sys
atexit.register(lambda: print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1], file=sys.stderr))
from sapwood.app.cli import main
main()
"""


def main() -> None:
    parser = argparse.ArgumentParser()
    parser.add_argument("cases", nargs="*", default=["preview", "numbers", "mixed", "refusals"])
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--folder", type=Path, default=Path(tempfile.gettempdir()))
    given = parser.parse_args()
    if "preview" in given.cases:
        header = ["File", "First preview (s)", "Fuller one (s)", "Longest stall (ms)"]
        print_table(header, [preview(table_file(given.folder, "numbers", given.megabytes))])
    if kinds := [kind for kind in ("numbers", "mixed") if kind in given.cases]:
        header = ["File", "Shape", "polars (s)", "Sapwood (s)", "Ratio", "Fingerprint (s)"]
        print_table(header, (reading(table_file(given.folder, kind, given.megabytes)) for kind in kinds))
    if "refusals" in given.cases:
        print_table(["File", "Refused in (s)", "Peak memory (MB)"], refusals(given.folder))


if __name__ == "__main__":
    main()
