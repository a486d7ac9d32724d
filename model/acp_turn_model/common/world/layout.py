"""The order in which the search lays out the world's variables.

Every order gives the same results, but a poor one is many times slower. Variables that move
together stand together, and those with many values that few steps touch come last.
"""

LAYOUT = (
    *"""turn connected client.link client.state calling sealed collecting stopping_tasks backlog running restarted leftover has_wall wall_set must_end armed_ms triggered cancel_duty client.trigger first_trigger client.prompt answer_owed writing_prompt open_requests unanswered handler_cancelled queue client_output_open to_agent * agent.close_request close_owed serving served_before engine prompt_open told_to_stop heard_cancel requests_made awaited tools_opened tools_open client.tools read_tools to_client.kind to_client.turn client.usage read_usage agent.state agent.cause engine_cause to_client.cause to_client.answer client.cause read_cause client.answer read_answer client.verdict client.stop_condition""".split(),
)
