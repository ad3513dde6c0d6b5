"""The fact checker's steps: synthesise claims as FactCC does, train a checker on them, and measure it."""
