"""Speed and accuracy measurements."""
