"""Bytes to tables and back: file formats and schemas. Nothing here knows of studies."""
