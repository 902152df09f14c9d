"""Every setting, declared once. Flags, TOML keys and help texts follow from these models.

Nothing here imports numpy or pandas, so that help and refusals are instant.
"""
