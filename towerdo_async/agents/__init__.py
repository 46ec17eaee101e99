"""The board as tools for a model, and the roads that lead an agent to them."""

from .tools import TOOLS, Tool, ToolResult, call_tool

__all__ = ["TOOLS", "Tool", "ToolResult", "call_tool"]
