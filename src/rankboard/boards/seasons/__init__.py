"""The end of a period: prizes, events and their delivery."""
