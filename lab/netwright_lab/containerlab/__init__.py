"""The lab on containerlab and Docker, which can also run the images of vendors."""
