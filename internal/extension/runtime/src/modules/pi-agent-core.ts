// Extensions take only types from this package. Its classes fail by name when used.

export {};
