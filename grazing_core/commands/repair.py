"""The `repair` command."""

from grazing_core.commands.base import Commands


def register(commands: Commands) -> None:
    commands.add("repair", "workflows.repair:repair", "check a project, and set aside what is damaged")
