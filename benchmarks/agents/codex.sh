# Codex's ACP adapter, with a home of its own and its telemetry off. It takes the scripted model's
# address as a setting. The retries are few, so that the cases see how it gives up.
export HOME="$PWD/.home"
export CODEX_HOME="$HOME/.codex" NO_BROWSER=1 INITIAL_AGENT_MODE=workspace-write
export DO_NOT_TRACK=1 AWS_EC2_METADATA_DISABLED=true
mkdir -p "$CODEX_HOME"
cat >"$CODEX_HOME/config.toml" <<END
model = "scripted"
model_provider = "scripted"
check_for_update_on_startup = false
analytics.enabled = false
feedback.enabled = false
otel = { exporter = "none", trace_exporter = "none", metrics_exporter = "none" }
features = { plugins = false, apps = false }

[model_providers.scripted]
name = "scripted"
base_url = "$OPENAI_BASE_URL"
env_key = "OPENAI_API_KEY"
wire_api = "responses"
request_max_retries = 1
stream_max_retries = 1
END
exec codex-acp
