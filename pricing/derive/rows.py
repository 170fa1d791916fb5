"""A row of prices, and how a table of them is written. docs/prices.md explains each key."""

import json
from dataclasses import dataclass, field
from datetime import date

RATES = ("input", "cache_write", "cache_write_long", "cache_read", "output")

Value = bool | int | float | str | date | list["Value"] | dict[str, "Value"]


@dataclass(frozen=True)
class Step:
    """The factors for a whole request whose input is above a size."""

    above: int
    input: float
    output: float


@dataclass(frozen=True)
class Peak:
    """The factor for requests in these hours, in UTC, from Monday to Friday."""

    hours: tuple[int, ...]
    factor: float


@dataclass
class Row:
    """What a model costs from one day on. The rates are dollars for a million tokens."""

    rates: dict[str, float]
    start: date | None = None
    steps: list[Step] = field(default_factory=list)
    tiers: dict[str, float] = field(default_factory=dict)
    peak: Peak | None = None
    # The keys that hold one number or flag, such as `regional` and `web_search`.
    terms: dict[str, float | bool] = field(default_factory=dict)


def factor(changed: float, base: float) -> float:
    return round(changed / base, 4) if base else 1.0


def keys_of(row: Row, tiers: dict[str, float], terms: dict[str, float]) -> dict[str, Value]:
    """The row's keys, less what the table's default tiers and terms already say."""
    keys: dict[str, Value] = {"from": row.start} if row.start else {}
    keys |= {name: row.rates[name] for name in RATES if name in row.rates}
    steps: list[Value] = [{"above": step.above, "input": step.input, "output": step.output} for step in row.steps]
    if steps:
        keys["long"] = steps[0]
    if steps[1:]:
        keys["longer"] = steps[1:]
    if row.peak:
        keys["peak"] = {"hours": list(row.peak.hours), "factor": row.peak.factor}
    own: dict[str, Value] = {name: value for name, value in sorted(row.tiers.items()) if tiers.get(name) != value}
    if own:
        keys["tiers"] = own
    return keys | {name: value for name, value in sorted(row.terms.items()) if terms.get(name) != value}


def toml(value: Value) -> str:
    match value:
        case bool() | str():
            return json.dumps(value)
        case int() | float():
            return f"{value:.6f}".rstrip("0").rstrip(".")
        case date():
            return value.isoformat()
        case list():
            return "[" + ", ".join(map(toml, value)) + "]"
        case dict():
            return "{ " + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + " }"


def table_text(
    models: dict[str, list[Row]], source: str, read_on: date, tiers: dict[str, float], terms: dict[str, float]
) -> str:
    """A table with one row a line. Models that cost the same share their rows."""
    groups: dict[str, list[str]] = {}
    for name, rows in sorted(models.items()):
        groups.setdefault(toml([keys_of(row, tiers, terms) for row in rows]), []).append(name)
    lines = [
        "# US dollars for a million tokens. pricing/derive writes this file, and docs/prices.md explains each key.",
        f"source = {toml(source)}",
        f"read = {toml(read_on)}",
    ]
    defaults: dict[str, Value] = {**terms, "tiers": {**tiers}} if tiers else {**terms}
    if defaults:
        lines.append(f"defaults = {toml(defaults)}")
    lines.append("model = [")
    for names in groups.values():
        lines += [toml({"ids": [*names], **keys_of(row, tiers, terms)}) + "," for row in models[names[0]]]
    return "\n".join([*lines, "]", ""])
