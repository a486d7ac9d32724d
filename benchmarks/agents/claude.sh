# Claude's ACP adapter, with a home of its own and its telemetry off. It finds the scripted model
# through ANTHROPIC_BASE_URL.
export HOME="$PWD/.home"
mkdir -p "$HOME"
export CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1 DISABLE_TELEMETRY=1 DISABLE_ERROR_REPORTING=1
export DISABLE_AUTOUPDATER=1 DISABLE_GROWTHBOOK=1 DO_NOT_TRACK=1 NO_BROWSER=1
export AWS_EC2_METADATA_DISABLED=true
# Low limits, so that the cases see how it gives up.
export CLAUDE_CODE_MAX_RETRIES=1 CLAUDE_CODE_MAX_TURNS=10
exec claude-agent-acp
