"""The namespace lab inside one virtual machine, for a host whose kernel lacks what the network needs."""
