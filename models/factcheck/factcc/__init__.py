"""The preprocessing and back-translation of FactCC (Kryściński et al. 2020), for the `paper` profile.

The network of FactCC and FactCCX is in `network/factccx.py`.
"""
