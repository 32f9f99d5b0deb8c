"""Receives requests and sends replies, with limits on the resources that a caller can hold."""
