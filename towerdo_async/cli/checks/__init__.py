"""What `towerdo doctor` looks for. Nothing here changes a board."""
