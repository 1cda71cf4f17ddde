"""What other teams are handed: the buyer, the cabling crew, and those who run the servers."""
