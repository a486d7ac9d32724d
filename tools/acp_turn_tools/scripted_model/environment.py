"""The environment that leads an agent to the scripted model, and away from any real one."""

import re
from collections.abc import Mapping

MADE_UP_KEY = "made-up-key"
URL_PLACEHOLDER = "{model_url}"

REAL_KEY = re.compile(r".*_API_KEY|ANTHROPIC_AUTH_TOKEN")
# With one of these, an agent would pass over the base URL or the key.
OTHER_ROUTE = re.compile(r"CLAUDE_CODE_(USE_\w+|OAUTH_TOKEN)|GOOGLE_GENAI_USE_(VERTEXAI|GCA)")


def model_variables(url: str) -> dict[str, str]:
    return {
        "OPENAI_BASE_URL": f"{url}/v1",
        "OPENAI_API_KEY": MADE_UP_KEY,
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": MADE_UP_KEY,
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": MADE_UP_KEY,
    }


def agent_environment(url: str, inherited: Mapping[str, str]) -> dict[str, str]:
    environment = {
        name: MADE_UP_KEY if REAL_KEY.fullmatch(name) else value
        for name, value in inherited.items()
        if not OTHER_ROUTE.fullmatch(name)
    }
    unproxied = inherited.get("no_proxy") or inherited.get("NO_PROXY")
    if unproxied != "*":
        unproxied = f"{unproxied},127.0.0.1" if unproxied else "127.0.0.1"
    return environment | {"no_proxy": unproxied, "NO_PROXY": unproxied} | model_variables(url)
