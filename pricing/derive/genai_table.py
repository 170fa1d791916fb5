"""Reads the table of genai-prices, which has retired models and the days on which prices changed."""

from collections.abc import Iterator
from decimal import Decimal

from genai_prices import types
from genai_prices.data import providers

from rows import Peak, Row, Step, factor

RATE_KEYS = {
    "input_mtok": "input",
    "output_mtok": "output",
    "cache_read_mtok": "cache_read",
    "cache_write_mtok": "cache_write",
    "cache_write_1h_mtok": "cache_write_long",
}
TIER_CONDITIONS = ("processing", "speed", "service_tier")


def models(provider: str) -> dict[str, list[Row]]:
    """A provider's rows, under every id that the table spells out."""
    found: dict[str, list[Row]] = {}
    listed = [model for each in providers if each.id == provider for model in each.models]
    for model in listed:
        for name in (model.id, *literals(model.match)):
            # The first model that matches is the one that the table means.
            owner = next((other for other in listed if other.is_match(name)), model)
            # An id that ends in a separator is only the start of one.
            if owner is model and name[-1].isalnum() and (rows := rows_of(model)):
                found.setdefault(name.lower(), rows)
    return found


def literals(clause: types.MatchLogic) -> Iterator[str]:
    match clause:
        case types.ClauseOr():
            for inner in clause.or_:
                yield from literals(inner)
        case (
            types.ClauseEquals(text)
            | types.ClauseStartsWith(text)
            | types.ClauseEndsWith(text)
            | types.ClauseContains(text)
        ):
            yield text


def rows_of(model: types.ModelInfo) -> list[Row]:
    prices = model.prices if isinstance(model.prices, list) else [types.ConditionalPrice(prices=model.prices)]
    # An empty price stands both for a free model and for one whose price is not known.
    if not any(vars(prices[-1].prices).values()) and "free" not in f"{model.id} {model.price_comments}".lower():
        return []
    rows: list[Row] = []
    windows: list[tuple[types.TimeOfDateConstraint, Row]] = []
    for price in prices:
        if not (row := row_of(price.prices)):
            continue
        if isinstance(price.constraint, types.TimeOfDateConstraint):
            windows.append((price.constraint, row))
            continue
        if windows:
            # A later price ended these windows. Of the prices before it, only the daytime one is kept.
            rows[-1].rates = windows[0][1].rates
            windows = []
        row.start = price.constraint.start_date if price.constraint else None
        rows.append(row)
    if not rows:
        return []
    if windows and windows[0][0].start_time.minute:
        # These are the night discounts of retired models. Only the daytime price is kept.
        rows[-1].rates = windows[0][1].rates
    elif windows:
        hours = tuple(hour for window, _ in windows for hour in range(window.start_time.hour, window.end_time.hour))
        peak = Peak(hours, factor(windows[0][1].rates["input"], rows[-1].rates["input"]))
        # The table cannot give a window a date. Its notes say that the windows began with the dated prices.
        for row in rows[1:] or rows:
            row.peak = peak
    tiers = tiers_of(model, rows[-1])
    for row in rows:
        row.tiers = dict(tiers)
    return rows


def tiers_of(model: types.ModelInfo, latest: Row) -> dict[str, float]:
    """Each tier's factor, from the price that the table gives for it beside the latest standard one."""
    tiers = {}
    for variant in model.price_variants or []:
        (condition, tier), *others = variant.when.items()
        start = variant.constraint.start_date if isinstance(variant.constraint, types.StartDateConstraint) else None
        is_current = not latest.start or (start is not None and start >= latest.start)
        if condition in TIER_CONDITIONS and not others and is_current and (row := row_of(variant.prices)):
            tiers[tier] = factor(row.rates["input"], latest.rates["input"])
    return {tier: value for tier, value in tiers.items() if tier != "default"}


def row_of(price: types.ModelPrice) -> Row | None:
    """None for a model that is not billed by its input and output tokens. One with no price at all is free."""
    given: dict[str, Decimal | types.TieredPrices] = {
        key: value for key, value in vars(price).items() if value is not None
    }
    if not given:
        return Row({"input": 0, "output": 0})
    if "input_mtok" not in given or "output_mtok" not in given:
        return None
    row = Row({name: rate_above(given[key], 0) for key, name in RATE_KEYS.items() if key in given})
    inputs, outputs = given["input_mtok"], given["output_mtok"]
    sizes = {tier.start for rate in (inputs, outputs) if isinstance(rate, types.TieredPrices) for tier in rate.tiers}
    for size in sorted(sizes):
        input_factor = factor(rate_above(inputs, size), row.rates["input"])
        row.steps.append(Step(size, input_factor, factor(rate_above(outputs, size), row.rates["output"])))
    if searches := given.get("web_searches_kcount"):
        row.terms["web_search"] = rate_above(searches, 0)
    return row


def rate_above(rate: Decimal | types.TieredPrices, size: int) -> float:
    if isinstance(rate, types.TieredPrices):
        return float([rate.base, *(tier.price for tier in rate.tiers if tier.start <= size)][-1])
    return float(rate)
