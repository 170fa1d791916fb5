"""Writes the tables in pricing/ from litellm and genai-prices, and lists where the two disagree."""

import argparse
import copy
import math
import re
import sys
from collections.abc import Iterator
from dataclasses import replace
from importlib.metadata import version
from itertools import pairwise
from pathlib import Path

import genai_table
import litellm_table
from rows import RATES, Row, table_text
from sellers import FOLLOWING_LITELLM, READ_ON, SELLERS, WITH_FREE_MODELS, Seller, amend

FOLDER = Path(__file__).resolve().parent.parent
# The sources round the same price in different ways.
TOLERANCE = 0.01
SNAPSHOT = r"(-\d{8}|-\d{4}-\d\d-\d\d)$"
REGION = r"^[a-z]{2}(-[a-z]+)+-\d/"

Models = dict[str, list[Row]]


def in_force(rows: list[Row]) -> Row:
    return [rows[0], *(row for row in rows if row.start and row.start <= READ_ON)][-1]


def differences(rows: list[Row], other: Row) -> Iterator[str]:
    row = in_force(rows)
    # litellm lists the price of the peak hours.
    scale = row.peak.factor if row.peak else 1
    for name in RATES:
        if name in row.rates and name in other.rates:
            ours, theirs = row.rates[name] * scale, other.rates[name]
            if not math.isclose(ours, theirs, rel_tol=TOLERANCE):
                yield f"{name} {ours:g} against {theirs:g}"


def completed(rows: list[Row], other: Row) -> list[Row]:
    """The rows of genai-prices, with what only litellm says. Its rates keep their ratio to the input rate."""
    rows = copy.deepcopy(rows)
    for row in rows:
        for name, rate in other.rates.items():
            if name not in row.rates and other.rates["input"]:
                row.rates[name] = round(rate * row.rates["input"] / other.rates["input"], 6)
        row.steps = row.steps or other.steps
        row.tiers = row.tiers | other.tiers
    return rows


def derive(seller: Seller, disagreements: list[str]) -> Models:
    """Where both list a model, genai-prices usually wins, since it knows when each price began."""

    def is_wanted(name: str) -> bool:
        return bool(re.search(seller.only, name)) and not re.search(seller.without, name)

    models = {
        name + suffix: copy.deepcopy(rows)
        for provider, suffix in seller.genai.items()
        for name, rows in genai_table.models(provider).items()
        if is_wanted(name)
    }
    for name, row in sorted(litellm_table.models(seller.litellm).items()):
        if not is_wanted(name) or not (row.rates["input"] or seller.table in WITH_FREE_MODELS):
            continue
        if name not in models:
            undated = models.get(re.sub(SNAPSHOT, "", name))
            # A snapshot that costs what its model costs is found by the model's id, with that model's history.
            if not undated or any(differences(undated, row)):
                models[name] = [row]
            continue
        if found := ", ".join(differences(models[name], row)):
            disagreements.append(f"{seller.table} {name}: {found}")
        models[name] = [row] if name in FOLLOWING_LITELLM else completed(models[name], row)
    for name, rows in models.items():
        for row in rows:
            amend(seller.table, name, row)
    return {name: changes(rows) for name, rows in models.items() if not repeats_every_region(name, models)}


def changes(rows: list[Row]) -> list[Row]:
    """Leaves out a dated row whose only change is to a price that shim does not use."""
    return rows[:1] + [row for before, row in pairwise(rows) if replace(row, start=before.start) != before]


def repeats_every_region(name: str, models: Models) -> bool:
    return bool(re.match(REGION, name)) and models.get(re.sub(REGION, "", name)) == models[name]


def source_of(seller: Seller) -> str:
    packages = ["genai-prices"] * bool(seller.genai) + ["litellm"] * bool(seller.litellm)
    return "The Python packages' price tables: " + ", ".join(f"{name} {version(name)}" for name in packages)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--check", action="store_true", help="write nothing, and fail if a file would change")
    only_checks: bool = parser.parse_args().check
    disagreements: list[str] = []
    files = {
        f"{seller.table}.toml": table_text(
            derive(seller, disagreements), source_of(seller), READ_ON, seller.tiers, seller.terms
        )
        for seller in SELLERS
    }
    heading = "# Dollars for a million tokens: genai-prices against litellm. docs/prices.md says which is used."
    files["disagreements.txt"] = "\n".join([heading, *disagreements, ""])
    paths = {FOLDER / name: text.encode() for name, text in files.items()}
    changed = [path for path, text in paths.items() if not path.exists() or path.read_bytes() != text]
    for path in changed:
        if only_checks:
            print(f"{path} is not what the sources give. Run .ci/prices --write.")
        else:
            path.write_bytes(paths[path])
    print(f"The sources disagree on {len(disagreements)} models. See pricing/disagreements.txt.")
    return int(only_checks and bool(changed))


if __name__ == "__main__":
    sys.exit(main())
