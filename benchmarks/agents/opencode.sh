# OpenCode, with a home of its own and its downloads off. It takes the scripted model's address as a
# setting. It has a step limit, so that the cases see how it gives up.
export HOME="$PWD/.home"
mkdir -p "$HOME"
export OPENCODE_DISABLE_AUTOUPDATE=1 OPENCODE_DISABLE_MODELS_FETCH=1 OPENCODE_DISABLE_LSP_DOWNLOAD=1
export OPENCODE_DISABLE_DEFAULT_PLUGINS=1 OPENCODE_DISABLE_CLAUDE_CODE=1 npm_config_offline=true
export OPENCODE_CONFIG_CONTENT='{
  "autoupdate": false,
  "share": "disabled",
  "enabled_providers": ["scripted"],
  "model": "scripted/scripted",
  "permission": {"bash": "ask"},
  "agent": {"build": {"steps": 40}},
  "provider": {"scripted": {
    "npm": "@ai-sdk/openai-compatible",
    "options": {"baseURL": "{env:OPENAI_BASE_URL}", "apiKey": "{env:OPENAI_API_KEY}"},
    "models": {"scripted": {"limit": {"context": 200000, "output": 8000}}}
  }}
}'
exec opencode acp
