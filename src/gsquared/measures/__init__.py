"""The measure protocol, the registry, and one module or folder per measure."""
