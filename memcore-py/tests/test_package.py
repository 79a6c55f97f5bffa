import re
import subprocess
import sys
from pathlib import Path

import pytest

import memcore

ROOT = Path(__file__).parents[2]


def test_the_stubs_match_the_module(tmp_path):
    command = [sys.executable, "-m", "mypy.stubtest", "memcore._native"]
    checked = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr


def test_each_of_the_cores_error_kinds_has_a_class():
    source = (ROOT / "memcore/src/model/error.rs").read_text()
    kinds = re.findall(
        r"^    (\w+),$", source.split("pub enum ErrorKind {")[1].split("\n}")[0], re.MULTILINE
    )
    classes = {each.kind: each for each in memcore.Error.__subclasses__()}
    assert classes == {kind: getattr(memcore, f"{kind}Error") for kind in kinds}


@pytest.mark.parametrize(
    "name", ["anthropic", "claude_agent_sdk", "langgraph", "openai_agents", "pydantic_ai"]
)
def test_each_framework_is_optional(name):
    program = f"""
import sys
frameworks = ["agents", "anthropic", "anyio", "claude_agent_sdk", "langgraph", "pydantic_ai"]
sys.modules.update(dict.fromkeys(frameworks))
import memcore.aio, memcore.integrations
print("ok")
import memcore.integrations.{name}
"""
    extra = name.replace("_", "-")
    assert f"\n{extra} = [" in (ROOT / "pyproject.toml").read_text()
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert ended.stdout == "ok\n"
    assert f"install memcore-py's `{extra}` extra" in ended.stderr
