"""Signed model updates: verify, try, switch and roll back.

The monitoring process imports only `store`, `parts` and `codes`, so it never loads cryptography.
"""
