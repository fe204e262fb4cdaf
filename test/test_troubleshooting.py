import ast
import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def source_strings():
    """With a newline in place of each formatted value."""
    for file in (*ROOT.glob("pose_forecast_node/**/*.py"), *ROOT.glob("launch/*.py")):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.JoinedStr):
                yield "".join(p.value if isinstance(p, ast.Constant) else "\n" for p in node.values)
            elif isinstance(node, ast.Constant) and isinstance(node.value, str):
                yield node.value


def test_each_message_on_the_page_is_one_that_we_print():
    page = (ROOT / "docs/troubleshooting.md").read_text().split("## Messages from other")[0]
    page = re.sub("```.*?```", "", page, flags=re.S)
    places = re.findall(r"^\| (`.*?`) \|", page, re.M) + re.findall(r"^[^|].*", page, re.M)
    quoted = [message for text in places for message in re.findall("`(.*?)`", text)]
    assert len(quoted) > 70
    strings = "\0".join(source_strings())
    patterns = {one: "[^\0]*".join(map(re.escape, one.split("…"))) for one in quoted}
    assert [one for one, pattern in patterns.items() if not re.search(pattern, strings)] == []
