"""The real client, on a machine that has only a distant server's address and a token."""

import shlex
import sys
from pathlib import Path

BRIEFED, TRIGGERED = "The staging host is amber.", "Drain the brokers first."


def test_the_briefing_and_notes_come_from_100_ms_away(project, tmp_path):
    folder = tmp_path / "server"
    folder.mkdir()
    certificate = f"""openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes
        -subj /CN=server -addext subjectAltName=IP:127.0.0.1
        -addext basicConstraints=critical,CA:FALSE -keyout {folder}/key -out {folder}/cert"""
    project.shell(*certificate.split())
    there = [f"--store={folder / 'store'}", "--user=ann", "--workspace=shop"]
    project.memcore(*there, "remember", BRIEFED)
    # The briefing has only its summary, so its text can come only with the command.
    project.memcore(*there, "remember", TRIGGERED, "--summary=Restarts", "--intercept=fleetup")
    project.environment |= {
        "MEMCORE_TOKEN": project.memcore(*there, "token", "create", "--any-agent")["secret"],
        "SSL_CERT_FILE": str(folder / "cert"),
        "SERVER_FOLDER": str(folder),
    }
    command = [sys.executable, Path(__file__).with_name("distant_server.py"), project.client]
    project.client = tmp_path / "client"
    project.client.write_text(f'#!/bin/sh\nexec {shlex.join(map(str, command))} "$@"\n')
    project.client.chmod(0o755)

    save = ["mcp__memcore__remember", {"text": "Saved from afar."}]
    run = project.run("GO:work", agent="ann", work=[save, ["Bash", {"command": "fleetup --all"}]])
    assert BRIEFED in run.sent("work")[0]
    assert TRIGGERED not in run.sent("work")[0]
    assert TRIGGERED in run.last_result("work")
    saved = project.memcore(*there, "--agent=ann", "list", "--scope=agent")
    assert [record["text"] for record in saved] == ["Saved from afar."]
