"""Reads litellm's table, which has regions and tiers, and only today's prices."""

import json
import re
from functools import cache
from importlib.metadata import distribution
from pathlib import Path
from typing import Any

from rows import Row, Step, factor

Entry = dict[str, Any]

FILE = "litellm/model_prices_and_context_window_backup.json"
INPUT, OUTPUT = "input_cost_per_token", "output_cost_per_token"
RATE_KEYS = {
    INPUT: "input",
    OUTPUT: "output",
    "input_cost_per_token_cache_hit": "cache_read",
    "cache_read_input_token_cost": "cache_read",
    "cache_creation_input_token_cost": "cache_write",
    "cache_creation_input_token_cost_above_1hr": "cache_write_long",
    "cache_creation_input_token_cost_above_12hr": "cache_write_long",
}
TIER_SUFFIXES = {"batches": "batch", "flex": "flex", "priority": "priority", "ultrafast": "ultrafast"}
REGIONAL_KEYS = ("regional_endpoint_uplift_multiplier", "regional_processing_uplift_multiplier_eu")


@cache
def entries() -> dict[str, Entry]:
    """The models that take a prompt. The package is not imported, so it needs none of its dependencies."""
    table: dict[str, Entry] = json.loads(Path(str(distribution("litellm").locate_file(FILE))).read_bytes())
    return {key.lower(): entry for key, entry in table.items() if entry.get("mode") in ("chat", "responses")}


def models(provider: str) -> dict[str, Row]:
    """The rows of the providers whose names match a pattern, by the id that their API takes."""
    found = {}
    for key, entry in entries().items():
        name = entry["litellm_provider"]
        if re.fullmatch(provider, name) and (row := row_of(entry)):
            prefixes = (name, name.split("-")[0], name.removesuffix("_converse"))
            first, _, rest = key.partition("/")
            found[rest if first in prefixes else key] = row
    return found


def row_of(entry: Entry) -> Row | None:
    bands = entry.get("tiered_pricing") or [entry]
    base = bands[0]
    if INPUT not in base or OUTPUT not in base:
        return None
    row = Row(
        {name: round(base[key] * 1e6, 6) for key, name in RATE_KEYS.items() if base.get(key) or key in (INPUT, OUTPUT)}
    )

    def step(above: int, input_rate: float, output_rate: float) -> Step:
        return Step(above, factor(input_rate, base[INPUT]), factor(output_rate, base[OUTPUT]))

    row.steps = [step(int(band["range"][0]), band[INPUT], band[OUTPUT]) for band in bands[1:]]
    for key, rate in base.items():
        if size := re.fullmatch(INPUT + r"(_above_(\d+)k_tokens)", key):
            row.steps.append(step(int(size[2]) * 1000, rate, base.get(OUTPUT + size[1], base[OUTPUT])))
    row.steps.sort(key=lambda step: step.above)
    for suffix, tier in TIER_SUFFIXES.items():
        if rate := entry.get(f"{INPUT}_{suffix}"):
            row.tiers[tier] = factor(rate, base[INPUT])
    if fast := (entry.get("provider_specific_entry") or {}).get("fast"):
        row.tiers["fast"] = fast
    return row


def regional_factor(model: str) -> float | None:
    """What a maker's model costs more in one region, by its own entry or by Vertex's."""
    listed = (entries().get(key, {}) for key in (model, f"vertex_ai/{model}"))
    return next((float(entry[key]) for entry in listed for key in REGIONAL_KEYS if key in entry), None)
