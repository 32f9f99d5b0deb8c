"""One player: joining, editing, removing and banning."""
