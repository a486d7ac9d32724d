"""Fills in the templates beside this file."""

import re
from typing import Any

import jinja2

from acp_turn_model.common.world import STEPS
from acp_turn_model.language.rules import LEVEL_NAMES
from acp_turn_model.v1.properties import BEHAVIOUR
from acp_turn_tools.export.program import Program, rule_body, rule_guard
from acp_turn_tools.terminal import one_line


def comment(text: str) -> str:
    """A design's text as one line, with nothing that could end a comment or begin a module."""
    return re.sub(r"(?<=[*(/=-])(?=[*)/=-])", " ", one_line(text).replace("\\", "/"))


def render(template: str, program: Program, **names: Any) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("acp_turn_tools.export", ""),
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["comment"] = comment
    return environment.get_template(template).render(
        names,
        program=program,
        design=program.design,
        steps=STEPS.values(),
        properties=BEHAVIOUR,
        levels=LEVEL_NAMES,
        rule_guard=rule_guard,
        rule_body=rule_body,
    )
