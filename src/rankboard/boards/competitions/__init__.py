"""Leagues and teams."""
