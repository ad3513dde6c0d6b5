"""Train a checker on synthetic claims, fine-tune it on users' labels, and calibrate it."""
