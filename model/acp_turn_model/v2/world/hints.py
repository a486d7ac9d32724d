"""Hints that make the search of the world of v2 quick. No hint can change a result."""

from dataclasses import replace

from acp_turn_model.common.world.hints import HINTS as COMMON

HINTS = replace(
    COMMON,
    layout="""
        client.verdict client.stop_condition backlog responses.turn responses.kind responses.answer
        responses.cause leftover finished_again connected client.link client.state calling sealed
        collecting stopping_tasks running restarted has_wall wall_set must_end armed_ms triggered
        cancel_duty client.trigger first_trigger queue to_agent turn client.prompt answer_owed
        kept_back writing_prompt handler_cancelled open_requests unanswered client_output_open *
        unclaimed saw_unclaimed noted_usage client.usage read_usage client.awaited response given_up
        holding unresponded first_held second_held inserted noted noted_is_own own_work_ended
        serving served_before requests_made awaited agent.close_request close_owed client.echoes
        has_responded has_surprised tools_opened tools_open client.tools read_tools client.work
        at_work to_client.turn to_client.kind engine prompt_open told_to_stop heard_cancel
        agent.state agent.cause engine_cause to_client.cause to_client.answer noted_cause
        noted_answer client.cause read_cause client.answer read_answer
    """,
    first="""
        submit start_prompt end_prompt agent_reads insert begin_work+work_unasked client_reads_news
        client_reads_response client_reads_news
        update+open_tool+report_progress+close_tool+ask+give_up_request client_reads decide
        wall_expires+idle_expires+user_cancels+abort write agent_reads stranger_cancels_request
        engine_stops+agent_grace_expires flush+abandoned_engine_stops client_reads client_reads_news
        client_reads_response repeat_idle+background_spends client_reads client_reads_news
        grace_expires+callback_returns+time_passes claim_usage tasks_end+drain_expires map map map
    """,
    brakes="has_surprised",
    later="""
        close_session+client_output_ends finish_close resume_session stranger_prompts
        stranger_blinks stranger_answers+stranger_loses_work+stranger_skips_echo stranger_works
        output_ends late_update+stale_update+stranger_cancels
        decide_late+user_cancels_earlier+leftover_expires
    """,
)
