#!/bin/sh
# Play the host: send `towerdo hook` the events of one turn, and see what the agent would be told.
set -eu
folder=$(mktemp -d)
trap 'rm -r "$folder"' EXIT
cd "$folder"
export TOWERDO_BOARD="$folder/board.jsonl"
event() { echo "$1" | towerdo hook claude --as coder; }

towerdo add parse "Parse the header" --scope 'src/**' --owner reviewer --as reviewer
towerdo add docs "Document it" --as coder
towerdo claim docs --as coder

event '{"hook_event_name": "UserPromptSubmit"}'
towerdo send coder "Rebase first" --as reviewer
event '{"hook_event_name": "PostToolUse", "tool_name": "Edit", "tool_input": {"file_path": "src/a.py"}}'
event '{"hook_event_name": "Stop"}'
