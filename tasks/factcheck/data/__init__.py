"""Read source texts and LLM responses, and synthesise labelled training claims from them."""
