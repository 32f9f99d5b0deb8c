"""Instants, and the calendars that cut time into periods."""
