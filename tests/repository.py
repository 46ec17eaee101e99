"""A real git repository to test against."""

import shutil
import subprocess

import pytest


class Repository:
    def __init__(self, root):
        if not shutil.which("git"):
            pytest.skip("git is not installed")
        self.root = root
        root.mkdir(parents=True)
        self.git("init", "-b", "main")

    def git(self, *arguments):
        author = ["-c", "user.name=coder-1", "-c", "user.email=coder-1@example.invalid"]
        subprocess.run(["git", *author, *arguments], cwd=self.root, check=True, capture_output=True)

    def write(self, name, text="text"):
        (self.root / name).parent.mkdir(parents=True, exist_ok=True)
        (self.root / name).write_text(text)

    def commit(self, *names):
        for name in names:
            self.write(name)
        self.git("add", ".")
        self.git("commit", "--allow-empty", "-m", "Change")
