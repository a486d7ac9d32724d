"""The agent's machine for v2. It has v1's rules too, whose prompts are held amid work."""

from typing import Any

from hypothesis import strategies as st
from hypothesis.stateful import precondition, rule

from acp_turn_model.timed import agent_script, script
from acp_turn_model.timed import frames as f
from acp_turn_model.timed import frames_v2 as v2
from acp_turn_model.timed.agent_v2 import TimedAgentV2
from acp_turn_model.timed.script import Json
from acp_turn_tools.fuzz.agent_machine import UPDATES, AgentMachine
from acp_turn_tools.fuzz.values import AGES, CAUSES, JUNK, SESSIONS, damaged, one_of, opaque

KEYS = one_of("a", "a", "b", None, "k" * 255, "k" * 256)
BLOCKS = one_of(
    [], [{"type": "resource_link", "uri": "file:///a", "name": "a"}], [{"type": "_new"}]
)
PROMPT_PARAMS = opaque(
    st.fixed_dictionaries({"idempotencyKey": KEYS})
    | st.fixed_dictionaries({}, optional={"idempotencyKey": KEYS | JUNK, "prompt": BLOCKS})
)
CURSORS = one_of(None, None, {"type": "start"}, {"type": "_later"})
ODD_REQUESTS = damaged(
    one_of(
        v2.resume("odd", replayFrom={"type": "start"}),
        f.request("odd", "session/list", cursor=None),
        f.request("odd", "session/set_mode"),
    )
)
AT_THE_END = one_of(f.cancel(), f.cancel(), f.prompt(0), v2.resume("resume"))
EMITTED = UPDATES.map(v2.restated_update) | st.just(v2.tool_content("t1")["params"]["update"])


class AgentMachineV2(AgentMachine):
    model: TimedAgentV2
    fixed_options = (("protocol", 2), ("set_up", "plain"))

    @rule(each=st.lists(PROMPT_PARAMS, min_size=1, max_size=3))
    def send_prompts_with_keys(self, each: list[Json]) -> None:
        prompts = [f.prompt(self.prompts + number) for number in range(1, len(each) + 1)]
        for prompt, params in zip(prompts, each, strict=True):
            prompt["params"] |= params
        self.prompts += len(each)
        self.receive(*prompts)

    @precondition(lambda self: self.model.held)
    @rule(index=one_of(0, -1))
    def withdraw_a_held_prompt(self, index: int) -> None:
        self.receive(f.cancel_request(self.model.held[index].request["id"]))

    @precondition(lambda self: self.model.engine_runs and not self.model.lines.held)
    @rule(cause=CAUSES, behind=st.lists(AT_THE_END, min_size=1, max_size=2))
    def stop_with_an_update_unwritten(self, cause: str, behind: list[Json]) -> None:
        self.do(script.Writes, "stall")
        self.do(agent_script.Emit, self.turn(0), v2.say("a")["params"]["update"])
        self.do(agent_script.Stop, cause)
        self.receive(*behind)
        self.do(script.Writes, "flow")

    @precondition(lambda self: self.model.engine_runs)
    @rule(behind=st.lists(AT_THE_END, min_size=1, max_size=2))
    def abandon_the_engine(self, behind: list[Json]) -> None:
        self.receive(f.cancel())
        self.do_step(script.Wait(self.model.timers.get("grace", self.model.now)))
        self.receive(*behind)

    @rule(session=SESSIONS, cursor=CURSORS)
    def resume(self, session: str, cursor: Json | None) -> None:
        self.receive(v2.resume("resume", session, replayFrom=cursor))

    @rule(request=ODD_REQUESTS, offer=one_of(2, 3, 2.0, 1, 0) | JUNK)
    def send_other_requests(self, request: Json, offer: Any) -> None:
        self.receive(request, f.request("again", "initialize", protocolVersion=offer))

    @precondition(lambda self: self.model.turns)
    @rule(age=AGES, update=opaque(EMITTED))
    def emit(self, age: int, update: Json) -> None:
        self.do(agent_script.Emit, self.turn(age), update)


class AgentFallbackMachine(AgentMachine):
    fixed_options = (("protocol", 2), ("falls_back", True))
