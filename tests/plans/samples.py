"""One small plan in each format, by the name of its file."""

import json


def lines(*records):
    return "".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records)


def document(value):
    return json.dumps(value, indent=2, ensure_ascii=False) + "\n"


SPEC_KIT = """\
---
description: "Tasks for the lending desk"
---
# Tasks: Lending desk

## Phase 1: Setup

**Purpose**: A place to work

- [X] T001 Create the package
- [ ] T002 [P] Add a linter

## Phase 2: User Story 1 - Borrow (Priority: P1) 🎯 MVP

### Tests for User Story 1

- [ ] **T003 [P] [US1]**: Test borrowing in tests/test_borrow.py

### Implementation for User Story 1

- [ ] T004 [P] [US1] Model a loan
- [ ] T005 [US1] Lend a book (depends on T003, T004)

**Checkpoint**: A book can be lent

## Phase 3: User Story 2 - Return (Priority: P3)

- [ ] T006 [US2] Model a fine
- [ ] T007 [US2] Take a book back

## Phase N: Polish

- [ ] TXXX Write the guide
- [ ] TXXX Tidy up

## Dependencies & Execution Order

- **T003–T004** (tests first) before T007; T006 blocks T007.
- T004 and T006 can run in parallel
- T002 depends on the choice of editor

## Validation Checklist

- [ ] Every story has a test
"""

KIRO = """\
# Implementation Plan

- [x] 1. Set up the hive
  - Level the stand
  - _Requirements: 2.1, 3_

- [ ] 2. Keep the bees
  - [-] 2.1 Feed them


    - [ ] Syrup is at hand
    - **Validates: Requirements 1.1**
  - [ ]* 2.2 Name them

- [ ]* 3. Paint the hive

- [ ] 4. Take the honey
- [ ] 4.1 Spin the frames
"""

OPENSPEC = """\
## 1. 数据

- [x] 1.1 建表
- [ ] 1.2 添加索引

## 2. Interface

- [ ] 2.1 show the list
"""

TASK_MASTER = document(
    {
        "spike": {"tasks": [{"id": 1, "title": "Try clay"}], "metadata": {}},
        "master": {
            "tasks": [
                {
                    "id": 1,
                    "title": "Build the kiln",
                    "status": "done",
                    "priority": "low",
                    "details": None,
                    "dependencies": [],
                    "subtasks": [{"id": 1, "title": "Line it", "status": "pending"}],
                },
                {
                    "id": 2,
                    "title": "Fire a pot",
                    "description": "The first one.",
                    "details": "Go slowly.\n\n    ramp(60)",
                    "testStrategy": "Tap it.",
                    "status": "in-progress",
                    "priority": "high",
                    "dependencies": [1],
                    "subtasks": [
                        {"id": 1, "title": "Load", "status": "done", "parentId": "undefined"},
                        {"id": 2, "title": "Heat", "status": "pending", "dependencies": [1]},
                        {"id": 3, "title": "Cool", "status": "pending", "dependencies": ["1.1"]},
                    ],
                },
                {"id": 3, "title": "Glaze", "status": "deferred", "dependencies": []},
                {"id": 4, "title": "Sell", "status": "cancelled", "dependencies": [3]},
            ],
            "metadata": {"taskCount": 4},
        },
    }
)


def bead(name, title, status="open", links=(), **more):
    dependencies = [{"issue_id": name, "depends_on_id": to, "type": kind} for kind, to in links]
    record = {"id": name, "title": title, "status": status, "priority": 2, "issue_type": "task"}
    return record | {"dependencies": dependencies} | more


BEADS = lines(
    bead("Mill-a", "Grind", "closed", [("blocks", "Mill-b.1")], assignee="ann"),
    bead("Mill-b.1", "Dress the stone", links=[("parent-child", "Mill-b")], owner="a@example.org"),
    bead("Mill-b", "Repairs", links=[("blocks", "Mill-b.1")], issue_type="epic", priority=0),
    bead("Mill-c", "Sift", links=[("related", "Mill-b"), ("blocks", "Mill-gone")], design="Fine."),
    bead("Mill-d", "Open day", defer_until="2999-05-01T09:00:00.123456789+02:00"),
    bead("Mill-e", "Buy flour", links=[("conditional-blocks", "Mill-c")]),
    bead("Mill-gone", "Deleted", "tombstone"),
)

BACKLOG = """\
---
id: TASK-1.10
title: 'No'
status: In Progress
assignee: [@ann, '@bob']
labels:
  - roof
dependencies: []
priority: low
milestone: Spring
---

## Description

<!-- SECTION:DESCRIPTION:BEGIN -->
Before the rain.
<!-- SECTION:DESCRIPTION:END -->

## Acceptance Criteria
<!-- AC:BEGIN -->
- [x] #1 It is dry
<!-- AC:END -->
"""

RALPH = document(
    {
        "branchName": "ralph/ferry",
        "userStories": [
            {"id": "US-001", "title": "Sell tickets", "priority": 9, "passes": False},
            {
                "id": "US-002",
                "title": "Show times",
                "priority": 1,
                "passes": True,
                "notes": "Easy.",
            },
            {
                "id": "US-003",
                "title": "Count seats",
                "acceptanceCriteria": ["Never over", "Typecheck passes"],
                "priority": 7,
                "passes": False,
            },
        ],
    }
)

GITHUB = document(
    [
        {
            "assignees": [{"id": "U1", "login": "ann", "name": "Ann"}],
            "body": "It leaks.\r\n\r\n- [ ] a box\r\n\r\nRequires: #7, #2 and other/repo#8",
            "labels": [{"id": "L1", "name": "prio:p1", "color": "f00"}],
            "number": 12,
            "state": "OPEN",
            "title": "Mend the tap",
        },
        {
            "blockedBy": {"nodes": [{"number": 7}], "totalCount": 1},
            "body": "",
            "number": 9,
            "parent": {"number": 12},
            "state": "OPEN",
            "title": "Mend the tap",
        },
        {"number": 8, "state": "CLOSED", "stateReason": "NOT_PLANNED", "title": "Gold taps"},
        {"number": 7, "state": "OPEN", "stateReason": "", "title": "Find the stopcock"},
    ]
)

SPREADSHEET = '''\
ID,Título,Descripción,Prioridad,Responsable,Estado,Dependencias,Hito
01,Medir,"Dos veces,
con calma",Must,Ana + Luis,Hecho,-,H1
02,Cortar,,Could,-,Pendiente,"1, 03",H1
03,"Lijar ""fino""",,P0,Luis,En curso,,
04,Pintar,,,,Enviado,Cortar,
'''

PLAIN = """\
# The plan

- [x] schema: Design the café schema
- [ ] api: Expose it
  - depends on: schema
  - scope: src/{a,b}/**, docs
  Read the header first.
  - [ ] Add authentication
"""

NATIVE = [
    {"key": "schema", "subject": "Design the café schema", "status": "completed"},
    {"key": "api", "subject": "Expose it", "status": "pending", "dependsOn": ["schema"]},
]

LIST = """Here is the plan:

1. Dig
   - two feet
2) Pour (after 1)
   1. Mix
   2. Level (after 1)
"""
TABLE = """# Plan

| Term | Name |
|------|------|
| pad | Footing |

| ID | Task | Depends on | Status |
|:---|------|------------|-------:|
| `T1` | **Dig** | - | ✅ Done |
| T2 | Pour `a\\|b` | T1 | |
"""
PHASED = document(
    {
        "title": "A shed",
        "phases": [
            {"name": "Ground", "tasks": ["Dig", {"id": "pour", "title": "Pour", "done": True}]},
            {"name": "Walls", "tasks": [{"id": "frame", "title": "Frame", "dependsOn": ["pour"]}]},
        ],
    }
)

# The format that each is recognised as, and its text.
SAMPLES = {
    "list.md": ("markdown", LIST),
    "table.md": ("markdown", TABLE),
    "phases.json": ("json", PHASED),
    "spec-kit.md": ("spec-kit", SPEC_KIT),
    "kiro.md": ("kiro", KIRO),
    "openspec.md": ("openspec", OPENSPEC),
    "plain.md": ("markdown", PLAIN),
    "task-1.10.md": ("backlog", BACKLOG),
    "tasks.json": ("task-master", TASK_MASTER),
    "issues.jsonl": ("beads", BEADS),
    "prd.json": ("ralph", RALPH),
    "issues.json": ("github", GITHUB),
    "plan.csv": ("csv", SPREADSHEET),
    "plan.json": ("json", document(NATIVE)),
    "plan.jsonl": ("jsonl", lines(*NATIVE)),
}
