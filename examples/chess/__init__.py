"""Elo ratings for a chess site."""
