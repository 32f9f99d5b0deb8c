"""A board's settings, and the schedule of periods that the settings give at one instant."""
