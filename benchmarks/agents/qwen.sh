# Qwen Code, with a home of its own and its telemetry off. It finds the scripted model through
# OPENAI_BASE_URL. Its turn limit is low, so that the cases see how it gives up.
export HOME="$PWD/.home"
export OPENAI_MODEL=scripted QWEN_TELEMETRY_ENABLED=false QWEN_USAGE_STATISTICS_ENABLED=false
mkdir -p "$HOME/.qwen"
cat >"$HOME/.qwen/settings.json" <<END
{
  "general": {"enableAutoUpdate": false},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "model": {"maxSessionTurns": 10},
  "security": {"auth": {"selectedType": "openai"}}
}
END
exec qwen --acp
