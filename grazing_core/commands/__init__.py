"""The arguments of each command. Standard library only, so that help is quick."""
