import re
from pathlib import Path

import pytest

from beam_pipeline.cli import main

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)


@pytest.mark.parametrize("code", EXAMPLES, ids=["notebook", "beam"])
def test_the_python_examples_hold(code):
    assert "assert" in code
    exec(code, {"__name__": "__main__"})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!https:)([^)#]+)", page.read_text())
    assert [target for target in targets if not (page.parent / target).exists()] == []


@pytest.mark.parametrize("name", main.commands)
def test_every_option_is_in_the_reference(name):
    reference = (ROOT / "docs/cli.md").read_text()
    flags = [option.opts[-1] for option in main.commands[name].params if option.opts[0][0] == "-"]
    assert [word for word in (f"aspectmill {name}", *flags) if word not in reference] == []
