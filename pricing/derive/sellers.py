"""The tables to write, where each comes from, and the facts that neither source holds in a form to read."""

import re
from dataclasses import dataclass, field
from datetime import date

from litellm_table import regional_factor
from rows import Row

# The day on which the pinned versions of the sources were the newest.
READ_ON = date(2026, 12, 31)


@dataclass(frozen=True)
class Seller:
    """Whoever bills a call. src/providers/hosts.txt says which hosts use which tables."""

    table: str
    # A pattern for litellm's `litellm_provider`.
    litellm: str = ""
    # Providers in genai-prices, each with what a request puts after a model's id to choose it.
    genai: dict[str, str] = field(default_factory=dict)
    # Patterns that are searched for in an id.
    only: str = ""
    without: str = "^$"
    tiers: dict[str, float] = field(default_factory=dict)
    terms: dict[str, float] = field(default_factory=dict)


# The clouds sell these at their makers' prices, so the makers' tables serve.
RESOLD = r"claude-(?!v\d|instant)|gpt-\d|gemini|^o\d"
# Prices by the hour of reserved capacity, and ids that only the sources use.
NOT_BEDROCK_IDS = r"commitment|^regional\.|^invoke/|\*"
HUGGING_FACE = "cerebras fireworks-ai groq hyperbolic nebius novita nscale ovhcloud publicai sambanova together"

SELLERS = [
    Seller(
        "anthropic",
        "anthropic",
        {"anthropic": ""},
        # shim reads `4.5` in a Claude id as `4-5`.
        without=r"\.",
        # Priority is sold as a commitment, at the standard rates. Bedrock's GovCloud ids are 1.2 times in litellm.
        tiers={"batch": 0.5, "priority": 1},
        terms={"web_search": 10, "us_only": 1.1, "regional": 1.1, "government": 1.2},
    ),
    # These two also price a user's gateway, so they hold no open model, whose price depends on who serves it.
    Seller(
        "openai",
        "openai",
        {"openai": ""},
        only=r"^(gpt-|chatgpt-|chat-|codex-|computer-|o\d)",
        without="gpt-oss|/",
        tiers={"batch": 0.5, "flex": 0.5, "priority": 2, "fast": 2},
        terms={"web_search": 10},
    ),
    Seller(
        "google",
        "gemini|vertex_ai|vertex_ai-language-models",
        {"google": ""},
        only="^gemini",
        tiers={"batch": 0.5, "flex": 0.5, "priority": 1.8},
        terms={"web_search": 14},
    ),
    Seller("alibaba", "dashscope|qwencloud"),
    Seller("alibaba-china", "qwen_ai_platform"),
    Seller("azure", "azure_ai", {"azure": ""}, without=RESOLD + "|:free"),
    Seller("bedrock", "bedrock|bedrock_converse", {"aws": ""}, without=f"{RESOLD}|{NOT_BEDROCK_IDS}"),
    Seller("bedrock-mantle", "bedrock_mantle", without=RESOLD),
    Seller("cerebras", "cerebras", {"cerebras": ""}),
    Seller("copilot", "github_copilot", {"github-copilot": ""}),
    Seller("deepseek", "deepseek", {"deepseek": ""}),
    Seller("fireworks", "fireworks_ai", {"fireworks": ""}),
    Seller("groq", "groq", {"groq": ""}),
    Seller("huggingface", genai={f"huggingface_{name}": f":{name}" for name in HUGGING_FACE.split()}),
    Seller("minimax", "minimax", {"minimax": ""}),
    Seller("mistral", "mistral", {"mistral": ""}),
    Seller("moonshot", "moonshot", {"moonshotai": ""}),
    Seller("openrouter", "openrouter", {"openrouter": ""}),
    Seller("together", "together_ai", {"together": ""}, without="^together-ai-"),
    Seller("vercel", "vercel_ai_gateway"),
    Seller("vertex", "vertex_ai.*", {"google": ""}, without=RESOLD + "|claude|^gemma(?!.*maas)"),
    Seller("xai", "xai", {"x-ai": ""}),
    Seller("zai", "zai", {"zai": ""}),
    Seller("zhipu", "bigmodel", {"zhipuai": ""}),
]

# Claude costs more in one region only from the 4.5 models on, as litellm's Bedrock ids show.
SAME_IN_EVERY_REGION = r"claude-([23v]|instant|4-(opus|sonnet)|sonnet-3|(opus|sonnet)-4(-[01]|-20\d+)?$)"


# genai-prices gives gemini-2.5-pro the price of the model that now serves it, but a reply names that model.
# It keeps an old price for mistral-large-latest, which litellm follows to the newest model.
FOLLOWING_LITELLM = ("gemini-2.5-pro", "mistral-large-latest")
# Elsewhere, a price of 0 in litellm means that none is known.
WITH_FREE_MODELS = ("mistral", "zai", "zhipu")
# From the notes of genai-prices.
RELEASED = {"claude-opus-5-6": date(2026, 12, 21), "claude-sonnet-5-6": date(2026, 12, 21)}


def amend(table: str, model: str, row: Row) -> None:
    if table == "anthropic":
        row.start = row.start or RELEASED.get(model)
    if table == "anthropic" and re.match(SAME_IN_EVERY_REGION, model):
        row.terms["regional"] = 1
    if table in ("openai", "google") and (regional := regional_factor(model)):
        row.terms["regional"] = regional
    # A request for `fast` is served and billed as `priority`.
    if table == "openai" and "priority" in row.tiers:
        row.tiers["fast"] = row.tiers["priority"]
    # Before Gemini 3, a grounded request paid once, however many searches it made.
    if table == "google" and re.match(r"gemini-[12]\.", model):
        row.terms |= {"web_search": 35, "web_search_once": True}
