"""Running the built command in a git repository, in a scratch home."""

import os
import shlex
import subprocess

from toolchain import BUILT, run


class Shell:
    def __init__(self, home):
        self.home, self.repository = home, home / "shop"
        self.repository.mkdir(parents=True)
        self.git("init --initial-branch=main")
        self.git("commit --allow-empty --message=First")

    def git(self, line):
        author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
        run("git", "-C", self.repository, *author, *shlex.split(line), home=self.home)

    def write(self, path, content):
        file = self.repository / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content)

    def memcore(self, line, cwd=None, given=""):
        environment = {"PATH": os.environ["PATH"], "HOME": str(self.home), "EDITOR": "true"}
        command = [BUILT / "memcore", *shlex.split(line)]
        return subprocess.run(
            command,
            cwd=cwd or self.repository,
            env=environment,
            input=given,
            capture_output=True,
            text=True,
        )
