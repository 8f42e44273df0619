"""Where an axis puts its ticks, and what it writes at them."""

import math

_ROUND_SECONDS = (15, 30, 60, 120, 300, 600, 900, 1800, 3600)


def round_step(least: float) -> float:
    """The first of 1, 2, 5, 10, 20 and so on, at any power of ten, that is at least `least`."""
    power = 10.0 ** math.floor(math.log10(least))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= least * (1 - 1e-9))


def multiples(step: float, low: float, high: float) -> list[float]:
    """Those of `step` from `low` to `high`."""
    return [times * step for times in range(math.ceil(low / step), math.floor(high / step) + 1)]


def tick_text(value: float, spacing: float) -> str:
    """An axis label with just enough digits to differ from those `spacing` away."""
    if abs(value) < spacing * 1e-6:
        return "0"
    if spacing < 1e-6 or abs(value) >= 1e12:
        return f"{value:.{max(1, math.floor(math.log10(abs(value) / spacing)) + 2)}g}"
    for unit, suffix in ((1e9, "G"), (1e6, "M"), (1e3, "k")):
        if abs(value) >= unit and spacing >= max(unit / 10, 5000):
            return f"{value / unit:,.10g}{suffix}"
    return f"{value:,.{max(0, -math.floor(math.log10(spacing) + 1e-9))}f}"


def round_duration(least: float) -> float:
    """Like `round_step`, in seconds that make round minutes and hours."""
    if least <= 10:
        return round_step(least)
    return next((step for step in _ROUND_SECONDS if step >= least), 3600 * round_step(least / 3600))


def clock_text(seconds: float, spacing: float) -> str:
    if spacing >= 3600:
        return f"{seconds / 3600:,.0f} h"
    if spacing >= 60:
        return f"{seconds / 60:,.0f} min"
    return f"{tick_text(seconds, spacing)} s"


def log_ticks(low: float, high: float, count: float) -> list[float]:
    """The logarithms of about `count` round values, given the logarithms of the range."""
    if high <= low:
        return []
    if high - low < 1:
        step = round_step((10**high - 10**low) / count)
        return [math.log10(tick) for tick in multiples(step, 10**low, 10**high)]
    per_decade = count / (high - low)
    factors = (1, 2, 5) if per_decade >= 2.5 else (1, 3) if per_decade >= 1.5 else (1,)
    powers = range(math.floor(low), math.ceil(high) + 1, max(1, round(1 / per_decade)))
    return [
        tick for power in powers for factor in factors if low <= (tick := power + math.log10(factor)) <= high
    ]
