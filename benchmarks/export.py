"""Exporting 1,000-tree models with their proof, and predicting with imported ones.

python benchmarks/export.py [boosting] [forest] [imported]
"""

import sys
import tempfile
import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from measure import THREADS, interleaved, print_table

from sapwood.engines import BoostingClassifier, ForestClassifier
from sapwood.engines.formats.exporting import export_model
from sapwood.engines.formats.loading import convert_model
from sapwood.engines.trees.model import TreeModel

FILES = {
    "sapwood": "model.sapwood",
    "onnx": "model.onnx",
    "xgboost": "model.json",
    "lightgbm": "model.txt",
    "python": "model.py",
    "text": "dump.txt",
    "json": "dump.json",
    "dot": "trees.dot",
}


def make_table(rows: int, *, mixed: bool, seed: int = 0) -> tuple[pd.DataFrame, np.ndarray]:
    """28 columns. With `mixed`, two are categories and a tenth of the numbers are missing."""
    random = np.random.default_rng(seed)
    numbers = random.normal(size=(rows, 28)).astype(np.float32)
    signal = numbers[:, :14] @ np.linspace(0.1, 1, 14) + (numbers[:, 14:21] * numbers[:, 21:]).sum(axis=1)
    if mixed:
        numbers[random.random(numbers.shape) < 0.1] = np.nan
    frame = pd.DataFrame(numbers, columns=[f"x{index}" for index in range(28)])
    for name, count in {"x0": 12, "x1": 200}.items() if mixed else ():
        codes = random.integers(count, size=rows)
        frame[name] = pd.Categorical.from_codes(codes, [f"kind {code:03}" for code in range(count)])
        signal += np.sin(codes)
    return frame, (signal + random.normal(size=rows) > 0).astype(int)


def exports(title: str, model: TreeModel) -> None:
    matrix = model.schema.encode(make_table(20_000, mixed=True, seed=1)[0])
    print(f"\n{title}: {len(model.trees.step):,} trees, {len(model.trees.feature):,} nodes")

    def measure(format: str, path: Path) -> tuple:
        export_model(model.at(1), format, path, matrix[:10])
        start = time.perf_counter()
        proof = export_model(model, format, path, matrix).proof
        checked = (proof.runtime, f"{proof.difference:.1g}") if proof else ("", "")
        return format, f"{time.perf_counter() - start:.2f}", f"{path.stat().st_size / 1e6:.1f}", *checked

    with tempfile.TemporaryDirectory() as folder:
        rows = (measure(format, Path(folder, name)) for format, name in FILES.items())
        print_table(["Format", "Seconds", "MB", "Checked with", "Largest difference"], rows)


def boosting() -> None:
    booster = BoostingClassifier(n_estimators=1000, max_depth=6, learning_rate=0.03, n_jobs=THREADS)
    exports("Boosting, depth 6", booster.fit(*make_table(50_000, mixed=True)).model_)


def forest() -> None:
    forest = ForestClassifier(n_estimators=1000, n_jobs=THREADS)
    exports("Forest, grown in full on 2,000 rows", forest.fit(*make_table(2000, mixed=True)).model_)


def imported() -> None:
    def compare(library: str, trees: int, leaves: int, mixed: bool, rows: int) -> tuple:
        frame, target = make_table(10_000, mixed=mixed)
        new = make_table(rows, mixed=mixed, seed=1)[0]
        new = new if mixed else np.ascontiguousarray(new)
        if library == "LightGBM":
            theirs = lightgbm.LGBMClassifier(
                n_estimators=trees, num_leaves=leaves, n_jobs=THREADS, verbose=-1
            )
        else:
            theirs = xgboost.XGBClassifier(n_estimators=trees, max_depth=6, n_jobs=THREADS)
        ours = convert_model(theirs.fit(frame if mixed else frame.to_numpy(), target))
        ours.predict_proba(new[:5000], THREADS)
        found = interleaved(
            {"theirs": lambda: theirs.predict_proba(new), "ours": lambda: ours.predict_proba(new, THREADS)}
        )
        (slow, expected), (fast, outputs) = found.values()
        case = f"{library}, {trees:,} trees of {leaves} leaves" + ", categories and gaps" * mixed
        return case, f"{rows:,}", slow, fast, f"{slow / fast:.1f}x", f"{np.abs(outputs - expected).max():.1g}"

    cases = [
        ("LightGBM", 100, 31, False, 200_000),
        ("LightGBM", 1000, 31, False, 50_000),
        ("LightGBM", 100, 255, False, 200_000),
        ("LightGBM", 1000, 31, True, 50_000),
        ("XGBoost", 100, 64, False, 200_000),
    ]
    header = ["Imported model", "Rows", "Its library (s)", "Sapwood (s)", "Speed-up", "Largest difference"]
    print_table(header, (compare(*case) for case in cases))


if __name__ == "__main__":
    for name in sys.argv[1:] or ("boosting", "forest", "imported"):
        {"boosting": boosting, "forest": forest, "imported": imported}[name]()
