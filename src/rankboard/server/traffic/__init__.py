"""Receiving and sending, within bounds on what any caller can hold."""
