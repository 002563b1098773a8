"""Files into the project: `init`, `import` and `label`."""
