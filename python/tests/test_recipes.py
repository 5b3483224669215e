"""Each recipe, and the README's commands, run in an empty directory and print what the page says."""

import os
import re
import sys

import pytest
from support import CLI, ROOT, run

EXAMPLE_URI = "postgresql://me@db/shop"
INTERPRETERS = {"sh": ["sh", "-ec"], "python": [sys.executable, "-c"]}


def recipes():
    _, *sections = (ROOT / "docs" / "recipes.md").read_text().split("\n## ")
    for section in sections:
        [(language, script)] = re.findall(r"^```(\w+)\n(.*?)^```", section, re.MULTILINE | re.DOTALL)
        yield pytest.param(language, script, id=section.splitlines()[0])
    [script] = re.findall(r"^```sh\n(.*?)^```", (ROOT / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    yield pytest.param("sh", script, id="README")


@pytest.mark.parametrize(("language", "script"), list(recipes()))
def test_recipe(language, script, tmp_path, request):
    if EXAMPLE_URI in script:
        shop = request.getfixturevalue("pg")
        shop.execute("CREATE TABLE orders (id int PRIMARY KEY, customer text, total numeric(9, 2))")
        shop.execute("INSERT INTO orders VALUES (1, 'Ada', 9.5), (2, 'Bo', 4), (3, 'Ada', 1.25)")
        script = script.replace(EXAMPLE_URI, shop.uri)
    env = os.environ | {"PATH": f"{CLI.parent}{os.pathsep}{os.environ['PATH']}"}
    want = re.findall(r"^ *#> ?(.*)", script, re.MULTILINE)
    printed = run(*INTERPRETERS[language], script, cwd=tmp_path, env=env).splitlines()
    assert printed[-len(want) :] == want
