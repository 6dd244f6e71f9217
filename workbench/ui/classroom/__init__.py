"""Sharing one server among visitors who must not reach the host's files or each other's work."""

from workbench.ui.classroom.detection import in_classroom

__all__ = ["in_classroom"]
