"""Hints that make the search of this world quick. No hint can change a result."""

from acp_turn_model.language.model import Hints

HINTS = Hints(
    # Variables that move together stand together. Those with many values come last.
    layout="""
        leftover finished_again connected client.link client.state calling sealed collecting
        stopping_tasks running restarted has_wall wall_set must_end armed_ms triggered cancel_duty
        client.trigger first_trigger turn client.prompt answer_owed writing_prompt handler_cancelled
        open_requests unanswered queue to_agent client_output_open * serving served_before
        requests_made awaited agent.close_request close_owed engine prompt_open told_to_stop
        heard_cancel to_client.turn to_client.kind tools_opened tools_open client.tools read_tools
        backlog client.usage read_usage agent.state agent.cause engine_cause to_client.cause
        to_client.answer client.cause read_cause client.answer read_answer client.verdict
        client.stop_condition
    """,
    # A turn's steps in the order in which they happen.
    first="""
        submit start_prompt end_prompt agent_reads
        update+open_tool+report_progress+close_tool+ask+give_up_request client_reads decide
        wall_expires+idle_expires+user_cancels+abort write agent_reads stranger_cancels_request
        engine_stops+agent_grace_expires flush+abandoned_engine_stops client_reads
        grace_expires+callback_returns+time_passes tasks_end+drain_expires map map map
    """,
    # There is no way back from these, or they change nothing.
    later="""
        close_session+client_output_ends finish_close stranger_answers output_ends
        late_update+stale_update+stranger_prompts+stranger_cancels
        decide_late+user_cancels_earlier+leftover_expires
    """,
    stand_ins={"submit:wall": "submit:no", "update:occupancy": "update:content"},
)
