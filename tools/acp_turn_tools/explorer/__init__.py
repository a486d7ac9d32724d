"""The explorer: the files in page/ and the model's data, joined into one HTML page."""

import jinja2

from acp_turn_model.language.spec import Spec
from acp_turn_tools.explorer.data import model


def page(design: Spec) -> str:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__name__, "page"),
        undefined=jinja2.StrictUndefined,
        keep_trailing_newline=True,
    )
    environment.policies["json.dumps_kwargs"] = {}  # unsorted: states are drawn in their order
    return environment.get_template("index.html").render(model=model(design))
