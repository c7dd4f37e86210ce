"""Readers, which turn a description into a Layout, and writers, which turn vertices into one."""
