"""Tables that need no download: those that come with scikit-learn, and a generated one."""

import importlib.util
from pathlib import Path

import numpy as np
import polars as pl

from ...engines.errors import InputError
from .source import InMemory, Source

PREFIX = "example:"

_CANCER_TRAITS = (
    "radius,texture,perimeter,area,smoothness,compactness,concavity,concave points,symmetry,fractal dimension"
)
_CANCER = [
    form.format(trait) for form in ("mean {}", "{} error", "worst {}") for trait in _CANCER_TRAITS.split(",")
]
_WINE = (
    "alcohol,malic acid,ash,alcalinity of ash,magnesium,total phenols,flavanoids,nonflavanoid phenols,"
    "proanthocyanins,colour intensity,hue,od280/od315,proline"
)
_LABELLED = {
    "breast-cancer": ("breast_cancer.csv", _CANCER, "diagnosis"),
    "iris": ("iris.csv", ["sepal length", "sepal width", "petal length", "petal width"], "species"),
    "wine": ("wine_data.csv", _WINE.split(","), "cultivar"),
}
NAMES = (*_LABELLED, "diabetes", "digits", "churn")


def open_example(data: str) -> Source:
    name = data.removeprefix(PREFIX)
    if name not in NAMES:
        raise InputError(f"There is no example {name!r}. The examples are {', '.join(NAMES)}.")
    frame = _churn() if name == "churn" else _bundled(name)
    note = (
        "This table is generated: its customers are not real."
        if name == "churn"
        else "This table comes with scikit-learn, whose documentation credits its source."
    )
    return InMemory(
        path=Path(data),
        format="example",
        names=frame.columns,
        roles={"target": frame.columns[-1:]},
        notes=[note],
        frame=frame,
        lines=np.arange(1, len(frame) + 1),
    )


def _bundled(name: str) -> pl.DataFrame:
    """Read from scikit-learn's files, since importing it takes most of a second."""
    package = importlib.util.find_spec("sklearn")
    assert package and package.origin
    folder = Path(package.origin).parent / "datasets" / "data"
    if name == "diabetes":
        columns = [
            "age",
            "sex",
            "bmi",
            "blood pressure",
            "cholesterol",
            "ldl",
            "hdl",
            "tch",
            "ltg",
            "glucose",
        ]
        frame = pl.DataFrame(np.loadtxt(folder / "diabetes_data_raw.csv.gz"), columns, orient="row")
        return frame.with_columns(progression=np.loadtxt(folder / "diabetes_target.csv.gz"))
    if name == "digits":
        columns = [f"pixel {row},{column}" for row in range(8) for column in range(8)]
        return pl.DataFrame(
            np.loadtxt(folder / "digits.csv.gz", delimiter=","), [*columns, "digit"], orient="row"
        )
    file, columns, target = _LABELLED[name]
    first, *lines = (folder / file).read_text("utf-8").splitlines()
    values, classes = np.loadtxt(lines, delimiter=","), np.array(first.split(",")[2:])
    frame = pl.DataFrame(values[:, :-1], columns, orient="row")
    return frame.with_columns(pl.Series(target, classes[values[:, -1].astype(int)]))


def _churn(rows: int = 120_000) -> pl.DataFrame:
    """Telephone customers who leave by a noisy rule with thresholds and interactions, for trees to find."""
    random = np.random.RandomState(0)

    def category(names: list[str], shares: list[float]) -> tuple[np.ndarray, pl.Series]:
        codes = random.choice(len(names), rows, p=np.divide(shares, sum(shares)))
        return codes, pl.Series(names).gather(codes)

    def with_gaps(values: np.ndarray | pl.Series, share: float) -> pl.Series:
        return pl.Series(values).set(pl.Series(random.rand(rows) < share), None)

    contract, contracts = category(["monthly", "one year", "two years"], [5, 3, 2])
    service, services = category(["fibre", "cable", "DSL", "mobile only"], [4, 2, 3, 1])
    payment, payments = category(["card", "direct debit", "bank transfer", "cheque"], [4, 4, 2, 1])
    sides, places = (
        ("North", "South", "East", "West"),
        ("Harbour", "Hills", "Valley", "Plains", "Lakes", "Woods"),
    )
    district, districts = category(
        [f"{side} {place}" for place in places for side in sides], list(range(30, 6, -1))
    )
    tenure = np.minimum(random.gamma(1.3 + contract, 13), 120).astype(int)
    age = np.clip(random.normal(45, 15, rows), 18, 92).astype(int)
    charge = np.array([78, 62, 45, 28])[service] * random.lognormal(0, 0.2, rows)
    rise = np.where(random.rand(rows) < 0.35, random.gamma(2, 4, rows), 0)
    outages = random.gamma(0.7, np.array([2, 4, 6, 1])[service])
    calls = random.poisson(0.6 + outages / 5)
    usage = random.lognormal(np.array([5.3, 5, 4.2, 2.6])[service] - (age - 45) / 50, 0.7)
    late = random.poisson(np.array([0.3, 0.1, 0.4, 1.2])[payment])
    satisfaction = np.clip(random.normal(8 - calls * 0.6 - rise / 10, 1.6), 1, 10).round()
    paperless = random.rand(rows) < 0.85 - age / 150
    pull = (
        np.array([-0.9, -2, -3])[contract]
        + 1.6 * np.exp(-tenure / 7)
        + 1.7 * ((contract > 0) & (tenure % 12 == 11))
        + rise / 9 * (1 + (contract == 0))
        + 0.7 * np.maximum(calls - 1, 0) * (1 - 0.5 * (tenure > 36))
        + 0.9 * np.tanh((charge / np.sqrt(usage) - 6) / 4)
        + 0.5 * late * (payment != 1)
        + 0.8 * np.sin(age / 7) * (service == 0)
        + random.normal(0, 0.5, (24, 4))[district, service]
        - 0.35 * (satisfaction - 6)
    )
    return pl.DataFrame(
        {
            "customer id": "C" + pl.Series(100_000 + random.permutation(rows)).cast(pl.String),
            "age": with_gaps(age, 0.04),
            "district": districts,
            "contract": contracts,
            "service": services,
            "payment": with_gaps(payments, 0.02),
            "paperless": paperless,
            "months as customer": tenure,
            "monthly charge": charge.round(2),
            "last price rise (%)": rise.round(1),
            "data used (GB)": with_gaps(usage.round(1), 0.07),
            "outage hours": outages.round(1),
            "support calls": calls,
            "late payments": late,
            "satisfaction": with_gaps(satisfaction, 0.55),
            "churned": pl.Series(["no", "yes"]).gather((pull > random.logistic(0.6, 0.8, rows)).astype(int)),
        }
    )
