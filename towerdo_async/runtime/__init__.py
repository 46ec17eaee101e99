"""What runs while a board is open: the commit queue, the heartbeat and the watcher."""
