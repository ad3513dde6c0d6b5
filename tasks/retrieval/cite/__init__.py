"""`retrieval cite`, which suggests papers for the sentences of a draft."""
