"""The part of the FRR driver that runs on the switch. It may import the standard library and `onbox` only."""
