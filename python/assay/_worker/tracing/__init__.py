"""Tells the fuzzer what the code of a plugin did. That code itself is never changed."""
