import re
from pathlib import Path

import pytest

from rather.control.config.config import Config
from rather.feedback.simulated import SimulatedRater
from rather.settings import Settings
from rather.text.settings import PolicySettings, RewardSettings

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(code, id=page.name)
    for page in PAGES
    for code in re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
]


@pytest.mark.parametrize("code", EXAMPLES)
def test_examples_run_and_print_numbers(code, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(code, {})
    assert re.search(r"\d\.\d", capsys.readouterr().out)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r'(?:\]\(|src=")([^)"#:]+)[)"#]', page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


@pytest.mark.parametrize(
    ("name", "roots"), [("settings", [Config, SimulatedRater]), ("text-settings", [PolicySettings, RewardSettings])]
)
def test_every_setting_is_documented(name, roots):
    tables = [type(field.default) for field in roots[0].model_fields.values() if isinstance(field.default, Settings)]
    fields = [each for table in (*roots, *tables) for each in table.model_fields.items()]
    expected = {name for name, field in fields if not isinstance(field.default, Settings)}
    page = (ROOT / f"docs/{name}.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `(\w+)` \|", page, re.MULTILINE)) == expected
