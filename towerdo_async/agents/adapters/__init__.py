"""The tools in each agent framework's own types. A module here loads only its own framework."""
