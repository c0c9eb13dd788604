"""The types that every kind shares. Nothing here imports a kind."""
