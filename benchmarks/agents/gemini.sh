# Gemini CLI, with a home of its own and its telemetry off. It finds the scripted model through
# GOOGLE_GEMINI_BASE_URL. Its limits are low, so that the cases see how it gives up.
export HOME="$PWD/.home"
export GEMINI_TELEMETRY_ENABLED=false GEMINI_CLI_TRUST_WORKSPACE=true
mkdir -p "$HOME/.gemini"
cat >"$HOME/.gemini/settings.json" <<END
{
  "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false, "maxAttempts": 2},
  "privacy": {"usageStatisticsEnabled": false},
  "telemetry": {"enabled": false},
  "model": {"maxSessionTurns": 10},
  "tools": {"useRipgrep": false}
}
END
exec gemini --acp --model gemini-2.5-flash
