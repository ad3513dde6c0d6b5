"""The preprocessing and back-translation of FactCC (Kryściński et al. 2020), as published.

They are used by `--profile paper`. The network of FactCC and FactCCX is in `network/factccx.py`.
"""
