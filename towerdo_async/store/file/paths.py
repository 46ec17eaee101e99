"""Where a project's board is, and the files that go with a board."""

import os
import re
from pathlib import Path

from ...core.errors import InvalidInput
from ...core.text import trim

BOARD_NAME = "board.jsonl"


class BoardFiles:
    def __init__(self, path: str, project: Path | None = None) -> None:
        self.project = project
        """The project that the board was found from, if it was not named."""
        # Resolved, so that every name for one board leads to one lease.
        self.log = os.path.realpath(path)
        self.directory, self.name = os.path.split(self.log)
        self.lease = self.log + ".lock"
        self.settings = self.log + ".settings.json"
        self.checkpoint = self.log + ".checkpoint"
        # tower-do's names assume a directory to itself; any other board may have neighbours.
        prefix = self.directory + os.sep if self.name == BOARD_NAME else self.log + "."
        self.live = prefix + "live"
        self.archive = prefix + "archive"

    @property
    def is_private(self) -> bool:
        return Path(self.directory).is_relative_to(os.path.realpath(state_root()))

    def leftovers(self) -> list[str]:
        """Working files of a compaction, which outlast only a crash or a conflict."""
        pattern = re.escape(self.name) + r"\.(tmp|(tmp|prev|reconcile)-[0-9a-f]{8})"
        names = (name for name in os.listdir(self.directory) if re.fullmatch(pattern, name))
        return sorted(os.path.join(self.directory, name) for name in names)


def board_files(location: str | os.PathLike[str] | None) -> BoardFiles:
    if not location:
        root = project_root()
        return BoardFiles(str(project_board(root)), root)
    path = os.path.expanduser(location)
    if scheme := re.match(r"([A-Za-z][\w+.-]+)://", path):
        raise InvalidInput(
            f'a board is a file path or a postgresql:// URL; "{scheme[1]}://" is neither'
        )
    if "\0" in path:
        raise InvalidInput("the board's path holds a NUL character; remove it")
    return BoardFiles(path)


def home() -> Path:
    named = (trim(os.environ.get(name, "")) for name in ("HOME", "USERPROFILE"))
    if path := next(filter(None, named), None):
        return Path(path)
    import pwd

    return Path(pwd.getpwuid(os.getuid()).pw_dir)


def state_root() -> Path:
    return home() / ".pi" / "tower-do"


def project_root(start: Path | None = None) -> Path:
    """The nearest git work tree at or above `start`, else `start` itself."""
    start = Path(os.path.abspath(start or os.getcwd()))
    return next((path for path in (start, *start.parents) if git_directory(path)), start)


def git_directory(root: Path) -> Path | None:
    """Where git keeps the state of the work tree at `root`, if that is one."""
    entry = root / ".git"
    if os.path.isdir(entry):
        return entry
    if os.path.isfile(entry) and (pointer := entry.read_bytes()).startswith(b"gitdir:"):
        return root / os.fsdecode(pointer.removeprefix(b"gitdir:").strip())
    return None


def own_board(root: Path) -> Path:
    """The board that tower-do gives the project at `root`."""
    from hashlib import sha256

    slug = re.sub(r"[^A-Za-z0-9._-]+", "-", str(root)).strip("-") or "project"
    return state_root() / f"{slug}-{sha256(os.fsencode(root)).hexdigest()[:8]}" / BOARD_NAME


def common_directory(root: Path) -> Path | None:
    """The git directory that all of a repository's worktrees share."""
    own = git_directory(root)
    if own is None or not (own / "commondir").is_file():
        return own
    return (own / os.fsdecode((own / "commondir").read_bytes().strip())).resolve()


def sharing_file(root: Path) -> Path | None:
    """Names the one board of a repository's worktrees. Under .git, so no clone can bring it."""
    common = common_directory(root)
    return common and common / "towerdo-board"


def project_board(start: Path | None = None) -> Path:
    root = project_root(start)
    pointer = sharing_file(root)
    if pointer and pointer.is_file() and (named := pointer.read_bytes().strip()):
        return Path(os.fsdecode(named))
    return own_board(root)


def sibling_boards(start: Path | None = None) -> list[Path]:
    """The boards that exist for this repository's worktrees, other than the one in use."""
    root = project_root(start)
    common = common_directory(root)
    if common is None:
        return []
    roots = [common.parent] if common.name == ".git" else []
    for pointer in common.glob("worktrees/*/gitdir"):
        entry = pointer.parent / os.fsdecode(pointer.read_bytes().strip())
        roots.append(Path(os.path.abspath(entry)).parent)
    return sorted({b for b in map(own_board, roots) if b.exists()} - {project_board(root)})
