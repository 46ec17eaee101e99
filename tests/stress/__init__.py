"""Real processes work one board under faults, and a checker holds it to what they were told."""
