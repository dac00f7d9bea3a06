"""Chooses algebra, temporaries, loop orders and schedule steps. It decides, and never emits."""
