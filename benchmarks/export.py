"""Exporting 1,000-tree models with their proof, and predicting with imported ones."""

import time
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
import xgboost
from measure import THREADS, at_least, at_most, interleaved, print_table, run_cases

from sapwood.engines import BoostingClassifier, ForestClassifier
from sapwood.engines.formats.exporting import export_model
from sapwood.engines.formats.loading import convert_model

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


def formats(folder: Path) -> None:
    booster = BoostingClassifier(n_estimators=1000, max_depth=6, learning_rate=0.03, n_jobs=THREADS)
    forest = ForestClassifier(n_estimators=1000, n_jobs=THREADS)
    models = {
        "Boosting": booster.fit(*make_table(50_000, mixed=True)).model_,
        "Forest": forest.fit(*make_table(2000, mixed=True)).model_,
    }
    frame = make_table(20_000, mixed=True, seed=1)[0]

    def row(format: str) -> list[str]:
        path, cells, proof = folder / FILES[format], [], None
        for model in models.values():
            matrix = model.schema.encode(frame)
            export_model(model.at(1), format, path, matrix[:10])
            start = time.perf_counter()
            proof = export_model(model, format, path, matrix).proof
            cells += (
                at_most(time.perf_counter() - start, 5, "{:.2f}"),
                f"{proof.difference:.1g}" if proof else "",
            )
        return [format, proof.runtime if proof else "", *cells]

    header = ["Format", "Checked with"]
    for title, model in models.items():
        header += f"{title}, {len(model.trees.feature):,} nodes, s", "Largest difference"
    print_table(header, map(row, FILES))


def imported(_: Path) -> None:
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
        lead = at_least(slow / fast, 10, "{:.0f}×") if library == "LightGBM" else f"{slow / fast:.1f}×"
        times = (f"{1000 * seconds:,.0f}" for seconds in (slow, fast))
        return case, f"{rows:,}", *times, lead, f"{np.abs(outputs - expected).max():.1g}"

    cases = [
        ("LightGBM", 100, 31, False, 200_000),
        ("LightGBM", 1000, 31, False, 50_000),
        ("LightGBM", 100, 255, False, 200_000),
        ("LightGBM", 1000, 31, True, 50_000),
        ("XGBoost", 100, 64, False, 200_000),
    ]
    header = ["Imported model", "Rows", "Its library, ms", "Sapwood, ms", "Speed-up", "Largest difference"]
    print_table(header, (compare(*case) for case in cases))


if __name__ == "__main__":
    run_cases(formats, imported)
