"""Each flow's settings. These import little, so that `--help` is quick."""
