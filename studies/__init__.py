"""The bundled studies, a folder each."""
