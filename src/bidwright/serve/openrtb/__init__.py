"""The wire format: OpenRTB 2.5 and 2.6."""
