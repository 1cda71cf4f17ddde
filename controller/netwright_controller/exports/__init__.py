"""The network in the formats that other tools read. Each format is a mapping of file name to text."""
